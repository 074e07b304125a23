"""A residual network with BatchNorm, trained by SGD with momentum, a schedule and a moving average."""

import copy

import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, TensorDataset


class Standardise(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("variance", torch.ones(3, 1, 1))

    def forward(self, images):
        if self.training:
            self.variance.lerp_(images.var((0, 2, 3)).view(3, 1, 1), 0.5)
        return images / self.variance.sqrt()


class SqueezeExcite(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.reduce = nn.Conv2d(width, width // 2, 1)
        self.expand = nn.Conv2d(width // 2, width, 1)

    def forward(self, x):
        pooled = x.mean(dim=(2, 3), keepdim=True)
        gate = torch.sigmoid(self.expand(F.silu(self.reduce(pooled))))
        return x * gate


class Block(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.conv1 = nn.Conv2d(width, width, 3, padding=1)
        self.bn1 = nn.BatchNorm2d(width)
        self.conv2 = nn.Conv2d(width, width, 3, padding=1, bias=False)
        self.bn2 = nn.BatchNorm2d(width)
        self.attend = SqueezeExcite(width)

    def forward(self, x):
        out = F.relu(self.bn1(self.conv1(x)))
        out = self.attend(self.bn2(self.conv2(out)))
        out += x
        return F.relu(out)


class Net(nn.Module):
    def __init__(self, width=8, classes=4):
        super().__init__()
        self.stem = nn.Sequential(
            Standardise(),
            nn.Conv2d(3, width, 3, padding=1, bias=False),
            nn.BatchNorm2d(width, momentum=0.2),
            nn.ReLU(inplace=True),
            nn.MaxPool2d(2),
        )
        self.blocks = nn.Sequential(Block(width), Block(width))
        self.drop = nn.Dropout(0.2)
        self.head = nn.Linear(width * 4, classes)
        for module in self.modules():
            if isinstance(module, nn.Conv2d):
                nn.init.kaiming_normal_(module.weight, mode="fan_out")

    def forward(self, x):
        x = self.blocks(self.stem(x))
        x = F.avg_pool2d(x, 3, stride=3, padding=1)
        return self.head(self.drop(x.flatten(1)))


def mask_corner(images):
    images[:, :, :2, :2] = 0


def main():
    labels = torch.randint(4, (80,))
    images = torch.randn(80, 3, 12, 12) + labels.view(-1, 1, 1, 1) * 0.3
    loader = DataLoader(TensorDataset(images, labels), batch_size=8, shuffle=True)
    model = Net()
    average = copy.deepcopy(model).eval()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9, weight_decay=5e-4, nesterov=True)
    schedule = torch.optim.lr_scheduler.StepLR(optimizer, step_size=3, gamma=0.8)
    for epoch in range(2):
        for batch, target in loader:
            mask_corner(batch)
            loss = F.cross_entropy(model(batch), target, label_smoothing=0.1)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            schedule.step()
            with torch.no_grad():
                for kept, current in zip(average.parameters(), model.parameters()):
                    kept.lerp_(current, 0.25)
            print(f"epoch {epoch} loss {loss.item():.4f}")
        model.eval()
        with torch.no_grad():
            hits = [(each(images).argmax(1) == labels).sum().item() for each in (model, average)]
        accuracy = 100 * hits[0] / len(labels)
        print(f"accuracy {accuracy:.1f}%, {hits[1]} hits for the average")
        model.train()


if __name__ == "__main__":
    main()
