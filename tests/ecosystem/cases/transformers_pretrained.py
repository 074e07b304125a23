"""Published models of transformers: loading, the loss with ignored labels, fine-tuning, saving and generating."""

import numpy as np
import torch
import transformers
from PIL import Image

from digests import digest, export_digests

TEXTS = ["Paddle runs the converted model, and", "The numbers"]
SEARCHES = {
    "greedy": {"do_sample": False},
    "beam": {"do_sample": False, "num_beams": 3},
    "sampling": {"do_sample": True, "top_k": 40, "top_p": 0.9, "temperature": 0.8},
}


def distilgpt2(name="distilbert/distilgpt2"):
    tokenizer = transformers.AutoTokenizer.from_pretrained(name, padding_side="left")
    tokenizer.pad_token = tokenizer.eos_token
    batch = tokenizer(TEXTS, padding=True, return_tensors="pt")
    labels = batch.input_ids.masked_fill(batch.attention_mask == 0, -100)
    return transformers.AutoModelForCausalLM.from_pretrained(name), batch, labels


def distilbert(name="distilbert/distilbert-base-uncased"):
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    batch = tokenizer(TEXTS, padding=True, return_tensors="pt", return_token_type_ids=False)
    labels = torch.full_like(batch.input_ids, -100)
    labels[:, 2] = batch.input_ids[:, 2]
    batch.input_ids[:, 2] = tokenizer.mask_token_id
    return transformers.AutoModelForMaskedLM.from_pretrained(name), batch, labels


def vit(name="google/vit-base-patch16-224"):
    coarse = np.random.default_rng(0).integers(256, size=(2, 12, 16, 3), dtype=np.uint8)
    pictures = [Image.fromarray(each).resize((320, 240), Image.BICUBIC) for each in coarse]
    batch = transformers.AutoImageProcessor.from_pretrained(name)(pictures, return_tensors="pt")
    return transformers.AutoModelForImageClassification.from_pretrained(name), batch, torch.tensor([281, -100])


def whisper(name="openai/whisper-tiny"):
    processor, time = transformers.AutoProcessor.from_pretrained(name), np.arange(32000) / 16000
    sound = np.sin(2 * np.pi * 220 * time * (1 + time)) + np.random.default_rng(0).normal(0, 0.05, time.shape)
    batch = processor(sound.astype(np.float32), sampling_rate=16000, return_tensors="pt")
    labels = processor.tokenizer(TEXTS[:1], return_tensors="pt").input_ids
    labels[:, -2:] = -100
    return transformers.AutoModelForSpeechSeq2Seq.from_pretrained(name), batch, labels


def tiny_gpt2():
    """For the slice that every test run makes. It downloads nothing."""
    config = transformers.GPT2Config(vocab_size=50, n_embd=16, n_layer=2, n_head=2, bos_token_id=0, eos_token_id=0)
    transformers.GPT2LMHeadModel(config).save_pretrained("tiny")
    tokens = torch.randint(1, 50, (2, 6))
    batch = transformers.BatchEncoding(
        {"input_ids": tokens, "attention_mask": (torch.arange(12) != 6).view(2, 6).long()}
    )
    return transformers.AutoModelForCausalLM.from_pretrained("tiny"), batch, tokens.masked_fill(tokens > 40, -100)


class Logits(torch.nn.Module):
    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, input_ids, attention_mask):
        return self.model(input_ids=input_ids, attention_mask=attention_mask).logits


def plan():
    return {name: {"name": name} for name in ("distilgpt2", "distilbert", "vit", "whisper")}


def run(name):
    model, batch, labels = globals()[name]()

    def evaluate(model):
        with torch.no_grad():
            output = model.eval()(**batch, labels=labels)
        return digest(output.logits), output.loss

    def generate(options):
        torch.manual_seed(3)
        return model.generate(**batch, max_new_tokens=10, **options)

    def fine_tune():
        torch.manual_seed(4)
        optimizer, losses = torch.optim.AdamW(model.train().parameters(), lr=1e-5), []
        for _ in range(3):
            optimizer.zero_grad()
            losses.append(model(**batch, labels=labels).loss)
            losses[-1].backward()
            optimizer.step()
        return losses

    def save_and_load():
        model.save_pretrained("saved", max_shard_size="100MB")
        return evaluate(type(model).from_pretrained("saved"))

    yield "loss", lambda: evaluate(model)
    for search, options in SEARCHES.items() if model.can_generate() else ():
        yield search, lambda options=options: generate(options)
    if "input_ids" in batch:
        yield "export", lambda: export_digests(Logits(model), batch.input_ids, batch.attention_mask)
    yield "fine-tuning", fine_tune
    yield "saving", save_and_load
