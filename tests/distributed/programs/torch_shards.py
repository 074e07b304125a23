"""Two ranks of torch save a model under FSDP, and tensors sharded in other ways, and keep the whole values apart."""

import torch
import torch.distributed as dist
import torch.distributed.checkpoint as dcp
from torch import nn
from torch.distributed.checkpoint.state_dict import StateDictOptions, get_state_dict
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.distributed.tensor import Shard, distribute_tensor

dist.init_process_group("gloo")
torch.manual_seed(0)
mesh = init_device_mesh("cpu", (2,))
# The last layer has one row, so one rank's shard of it is empty.
model = fully_shard(nn.Sequential(nn.Linear(4, 5), nn.Tanh(), nn.Linear(5, 1)), mesh=mesh)
optimizer = torch.optim.Adam(model.parameters(), lr=0.1)


def step():
    optimizer.zero_grad()
    model(torch.linspace(-1, 1, 12).view(3, 4)).square().sum().backward()
    optimizer.step()


step()
whole = {"columns": torch.randn(3, 7, dtype=torch.bfloat16), "inner": torch.arange(30).view(2, 5, 3)}
sharded = {name: distribute_tensor(tensor, mesh, [Shard(1)]) for name, tensor in whole.items()}
dcp.save({**dict(zip(("model", "optim"), get_state_dict(model, optimizer))), **sharded}, checkpoint_id="sharded")
step()
after_next_step, _ = get_state_dict(model, optimizer, options=StateDictOptions(full_state_dict=True))
if dist.get_rank() == 0:
    torch.save({"whole": whole, "after_next_step": after_next_step}, "sharded/expected.pt")
dist.destroy_process_group()
