"""Hugging Face transformers in bf16: the speed of fine-tuning a classifier, and of finding each phrase's five
nearest names. Both use its default attention, with no torch.compile.
"""

import sys
import time
from pathlib import Path

import torch
import transformers

sys.path.append(str(Path(__file__).parent.parent / "bench" / "speed" / "peers"))
from common import pool, read_job, reply

PREDICTION_BATCH_SIZES = [256, 1024]
MAX_TOKENS = 64
TOP = 5

job = read_job()
device = torch.device(job["device"])
torch.set_num_threads(job["threads"])
torch.manual_seed(1)
# As in the addon. cuDNN would compile a kernel for each new shape of batch, and flatter our ratio.
torch.backends.cuda.enable_cudnn_sdp(False)
source = {"pretrained_model_name_or_path": job["encoder"], "revision": job["revision"]}
tokenizer = transformers.AutoTokenizer.from_pretrained(**source)


def load_encoder(dtype):
    return transformers.AutoModel.from_pretrained(**source, add_pooling_layer=False, dtype=dtype).to(device)


def encode(encoder, texts):
    inputs = tokenizer(texts, padding=True, truncation=True, max_length=MAX_TOKENS, return_tensors="pt")
    inputs = inputs.to(device, non_blocking=True)
    return pool(encoder(**inputs).last_hidden_state, inputs["attention_mask"], job["recipe"]["pooling"])


def clock():
    """Seconds, once the device has done all that was queued."""
    if device.type == "cuda":
        torch.cuda.synchronize(device)
    return time.perf_counter()


def training_rate():
    """Phrases a second, with fp32 weights under autocast, clipping and fused AdamW."""
    rows, recipe, window = job["rows"], job["recipe"], job["window"]
    size = recipe["batchSize"]
    labels = {concept: label for label, concept in enumerate(sorted({row["concept"] for row in rows}))}
    encoder = load_encoder(torch.float32).train()
    head = torch.nn.Linear(encoder.config.hidden_size, len(labels), device=device)
    weights = [*encoder.parameters(), *head.parameters()]
    optimizer = torch.optim.AdamW(weights, lr=recipe["learningRate"], fused=True)

    def run_steps(first, count):
        for step in range(first, first + count):
            batch = rows[step * size : (step + 1) * size]
            targets = torch.tensor([labels[row["concept"]] for row in batch]).to(device, non_blocking=True)
            with torch.autocast(device.type, torch.bfloat16, enabled=device.type == "cuda"):
                logits = head(encode(encoder, [row["text"] for row in batch]))
                loss = torch.nn.functional.cross_entropy(logits, targets)
            loss.backward()
            torch.nn.utils.clip_grad_norm_(weights, 1.0, foreach=True)
            optimizer.step()
            optimizer.zero_grad()

    run_steps(0, window["skipped"])
    start = clock()
    run_steps(window["skipped"], window["timed"])
    return window["timed"] * size / (clock() - start)


@torch.inference_mode()
def prediction_rate():
    """Phrases a second at the best batch size, with the phrases sorted by length to save padding."""
    encoder = load_encoder(torch.bfloat16 if device.type == "cuda" else torch.float32).eval()
    concepts, phrases = job["concepts"], job["phrases"]

    def unit_vectors(texts, size):
        batches = [encode(encoder, texts[start : start + size]) for start in range(0, len(texts), size)]
        return torch.nn.functional.normalize(torch.cat(batches))

    names = unit_vectors([concept["name"] for concept in concepts], PREDICTION_BATCH_SIZES[0])

    def predict(size):
        ordered = sorted(phrases, key=len)
        best = (unit_vectors(ordered, size) @ names.T).topk(TOP)
        return {
            phrase: [(concepts[place]["id"], score) for place, score in zip(places, scores)]
            for phrase, places, scores in zip(ordered, best.indices.tolist(), best.values.tolist())
        }

    def rate(size):
        predict(size)
        done, start = 0, clock()
        while done == 0 or clock() - start < job["seconds"]:
            done += len(predict(size))
        return done / (clock() - start)

    return max(map(rate, PREDICTION_BATCH_SIZES))


reply(
    training=training_rate(),
    prediction=prediction_rate(),
    hardware=torch.cuda.get_device_name(device) if device.type == "cuda" else "the CPU",
    versions=f"transformers {transformers.__version__} and torch {torch.__version__}",
)
