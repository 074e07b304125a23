"""Small training scripts on pytorch-lightning, accelerate and the Trainer of transformers. Each gives its losses."""

import accelerate
import pytorch_lightning as pl
import torch
import torchmetrics
import transformers
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

from support import ints, rand


def network():
    return nn.Sequential(nn.Linear(6, 16, bias=False), nn.BatchNorm1d(16), nn.ReLU(), nn.Dropout(0.2), nn.Linear(16, 3))


def loader(shuffle=True):
    return DataLoader(TensorDataset(rand(48, 6), ints(3, 48)), batch_size=8, shuffle=shuffle)


class Classifier(pl.LightningModule):
    def __init__(self, lr=0.05):
        super().__init__()
        self.save_hyperparameters()
        self.network, self.losses = network(), []
        self.accuracy = torchmetrics.Accuracy("multiclass", num_classes=3)

    def training_step(self, batch, index):
        loss = nn.functional.cross_entropy(self.network(batch[0]), batch[1])
        self.log("loss", loss, on_epoch=True)
        self.losses.append(loss.detach())
        return loss

    def validation_step(self, batch, index):
        self.accuracy(self.network(batch[0]), batch[1])
        self.log("accuracy", self.accuracy)

    def configure_optimizers(self):
        optimizer = torch.optim.AdamW(self.parameters(), lr=self.hparams.lr)
        return [optimizer], [torch.optim.lr_scheduler.StepLR(optimizer, 1, 0.5)]


def with_lightning():
    pl.seed_everything(1)
    model, best = Classifier(), pl.callbacks.ModelCheckpoint(monitor="accuracy", mode="max", save_last=True)
    options = {"accelerator": "cpu", "gradient_clip_val": 1.0, "accumulate_grad_batches": 2}
    trainer = pl.Trainer(max_epochs=2, callbacks=[best], **options)
    trainer.fit(model, loader(), loader(False))
    resumed = Classifier.load_from_checkpoint(best.last_model_path)
    pl.Trainer(max_epochs=3, **options).fit(resumed, loader(), ckpt_path=best.last_model_path)
    return model.losses, dict(trainer.callback_metrics), resumed.losses


def with_accelerate():
    accelerate.utils.set_seed(1)
    accelerator, model, losses = accelerate.Accelerator(cpu=True, gradient_accumulation_steps=2), network(), []
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, 9)
    model, optimizer, batches, schedule = accelerator.prepare(model, optimizer, loader(), schedule)
    for epoch in range(3):
        for inputs, labels in batches:
            with accelerator.accumulate(model):
                loss = nn.functional.cross_entropy(model(inputs), labels)
                accelerator.backward(loss)
                if accelerator.sync_gradients:
                    accelerator.clip_grad_norm_(model.parameters(), 1.0)
                optimizer.step()
                schedule.step()
                optimizer.zero_grad()
            losses.append(accelerator.gather_for_metrics(loss.detach()))
        accelerator.load_state("state") if epoch else accelerator.save_state("state")
    with accelerate.init_empty_weights():
        empty = network()
    accelerator.save_model(model, "model")
    loaded = accelerate.load_checkpoint_and_dispatch(empty, "model", device_map={"": "cpu"})
    return losses, loaded.eval()(inputs)


def with_transformers():
    transformers.set_seed(1)
    config = transformers.GPT2Config(vocab_size=50, n_embd=16, n_layer=1, n_head=2, bos_token_id=0, eos_token_id=0)
    data = [{"input_ids": tokens, "labels": tokens} for tokens in ints(50, 16, 6)]
    options = {"per_device_train_batch_size": 4, "num_train_epochs": 2, "learning_rate": 0.01, "logging_steps": 1}
    arguments = transformers.TrainingArguments("run", use_cpu=True, report_to=[], save_steps=4, **options)
    trainer = transformers.Trainer(transformers.GPT2LMHeadModel(config), arguments, train_dataset=data)
    trainer.train()
    losses = [entry["loss"] for entry in trainer.state.log_history if "loss" in entry]
    resumed = trainer.train(resume_from_checkpoint="run/checkpoint-4").training_loss
    return losses, resumed, trainer.evaluate(data)["eval_loss"]


def plan():
    return {name: {"name": name} for name in ("lightning", "accelerate", "transformers")}


def run(name):
    yield "losses", globals()[f"with_{name}"]
