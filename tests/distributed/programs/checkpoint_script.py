"""Two ranks train and save, and one process without a group resumes, in the way that torch's recipes teach."""

import os

import torch
import torch.distributed as dist
import torch.distributed.checkpoint as dcp
import torch.nn as nn
from torch.distributed.checkpoint.state_dict import get_state_dict, set_state_dict
from torch.distributed.checkpoint.stateful import Stateful
from torch.nn.parallel import DistributedDataParallel as DDP

FOLDER = "checkpoint"


class Training(Stateful):
    def __init__(self, model):
        self.model = model
        self.optimizer = torch.optim.Adam(model.parameters(), lr=0.05)

    def state_dict(self):
        model_state, optimizer_state = get_state_dict(self.model, self.optimizer)
        return {"model": model_state, "optim": optimizer_state}

    def load_state_dict(self, state):
        set_state_dict(self.model, self.optimizer, model_state_dict=state["model"], optim_state_dict=state["optim"])

    def step(self):
        self.optimizer.zero_grad()
        loss = self.model(torch.rand(8, 6)).square().mean()
        loss.backward()
        self.optimizer.step()
        return loss.item()


def network():
    return nn.Sequential(nn.Linear(6, 6), nn.ReLU(), nn.Linear(6, 3))


if __name__ == "__main__":
    rank = int(os.environ["RANK"])
    dist.init_process_group("gloo")
    torch.manual_seed(rank)
    training, saving, own_group = Training(DDP(network())), None, dist.new_group()
    for number in range(4):
        training.step()
        if saving is not None:
            saving.result()
        saving = dcp.async_save({"app": training}, checkpoint_id=f"{FOLDER}_{number}", process_group=own_group)
    saving.result()
    training.step()
    dcp.save({"app": training}, checkpoint_id=f"{FOLDER}_4")
    dist.destroy_process_group()
    if rank == 1:
        for number in (1, 4):
            training = Training(network())
            dcp.load(state_dict={"app": training}, checkpoint_id=f"{FOLDER}_{number}")
            print("losses:", *(training.step() for _ in range(4)), flush=True)
