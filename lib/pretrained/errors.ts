import { BertmcnError } from '../errors.js';
import { limitError } from '../io/bounds.js';

/** An error in a pretrained encoder's file or folder. `cause` should end with what to do. */
export function pretrainedError(path: string, cause: string): BertmcnError {
  return new BertmcnError('BAD_CHECKPOINT', `${path}: ${cause}.`);
}

export function corruptFileError(file: string, cause: string): BertmcnError {
  return pretrainedError(file, `${cause}. The file is cut off or damaged: delete it and get a fresh copy`);
}

export const RESAVE = 'If you trust it, load it in Python and save the model with save_pretrained()';

/** An error for a file that exceeds a limit that no real model comes near. */
export function oversizedError(file: string, what: string): BertmcnError {
  return limitError(file, `${what}, which is the limit. Check where it came from`);
}

export const CONVERT_TENSORFLOW =
  'convert it once in Python, with transformers 4 and TensorFlow installed: ' +
  'python -m transformers.models.bert.convert_bert_original_tf_checkpoint_to_pytorch ' +
  '--tf_checkpoint_path MODEL.ckpt --bert_config_file bert_config.json --pytorch_dump_path pytorch_model.bin';
