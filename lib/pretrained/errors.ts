import { BertmcnError } from '../errors.js';
import { limitError } from '../io/bounds.js';
import { LIMITS } from '../limits.js';

/** An error in a pretrained encoder's file or folder. `cause` should end with what to do. */
export function pretrainedError(path: string, cause: string): BertmcnError {
  return new BertmcnError('BAD_CHECKPOINT', `${path}: ${cause}.`);
}

export function corruptFileError(file: string, cause: string): BertmcnError {
  return pretrainedError(file, `${cause}. The file is cut off or damaged: delete it and get a fresh copy`);
}

export const RESAVE = 'If you trust it, load it in Python and save the model with save_pretrained()';

/** What it means for a weight file to exceed each limit. No real model comes near them. */
const EXCESSES = {
  tensorHeaderBytes: `its list of tensors takes more than ${LIMITS.tensorHeaderBytes / 2 ** 20} MiB`,
  tensorHeaderItems: `its list of tensors has more than ${LIMITS.tensorHeaderItems} parts`,
  tensorNameLength: `a tensor's name has more than ${LIMITS.tensorNameLength} characters`,
  tensorAxes: `a tensor has more than ${LIMITS.tensorAxes} axes`,
};

export function requireWithin(file: string, limit: keyof typeof EXCESSES, count: number): void {
  if (count <= LIMITS[limit]) return;
  throw limitError(file, `${EXCESSES[limit]}, which is the limit. Check where it came from`);
}

export const CONVERT_TENSORFLOW =
  'convert it once in Python, with transformers 4 and TensorFlow installed: ' +
  'python -m transformers.models.bert.convert_bert_original_tf_checkpoint_to_pytorch ' +
  '--tf_checkpoint_path MODEL.ckpt --bert_config_file bert_config.json --pytorch_dump_path pytorch_model.bin';
