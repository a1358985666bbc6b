import { type Addon, type Handle, loadAddon } from './addon.js';
import { Shared } from './shared.js';
import type { Placement, Tokens } from './types.js';

/** A traced or scripted TorchScript classifier. */
export class TorchScriptModule extends Shared {
  private constructor(
    private readonly addon: Addon,
    private readonly handle: Handle<'script'>,
    private readonly padId: number,
  ) {
    super();
  }

  static async load(file: string, placement: Placement, padId: number): Promise<TorchScriptModule> {
    const addon = await loadAddon();
    return new TorchScriptModule(addon, await addon.loadScript(file, placement), padId);
  }

  /**
   * The best `min(count, labels)` labels of each phrase, end to end. Their probabilities are all 0 for a phrase whose
   * scores are not finite. The first batch decides whether the module gives logits or probabilities.
   */
  topLabels(tokens: Tokens, count: number): ReturnType<Addon['runScript']> {
    return this.addon.runScript(this.handle, tokens, this.padId, count);
  }

  protected release(): Promise<void> {
    return this.addon.release(this.handle);
  }
}
