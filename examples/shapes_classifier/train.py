"""An ordinary PyTorch training script. Converted, it prints the same losses on Paddle."""

import torch
import torch.nn.functional as F
from data import SHAPES, Shapes
from model import Classifier
from torch.utils.data import DataLoader

EPOCHS = 5


@torch.no_grad()
def accuracy(model: Classifier, loader: DataLoader, device: torch.device) -> float:
    model.eval()
    correct = 0
    for images, labels in loader:
        _, predicted = model(images.to(device)).max(dim=1)
        correct += predicted.eq(labels.to(device)).sum().item()
    return correct / len(loader.dataset)


def main() -> None:
    torch.manual_seed(0)
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    train_loader = DataLoader(Shapes(320), batch_size=32, shuffle=True)
    test_loader = DataLoader(Shapes(128), batch_size=64)
    model = Classifier(len(SHAPES)).to(device)
    optimizer = torch.optim.AdamW(model.parameters(), lr=0.02, weight_decay=0.01)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, T_max=EPOCHS * len(train_loader))

    for epoch in range(EPOCHS):
        model.train()
        for step, (images, labels) in enumerate(train_loader, epoch * len(train_loader)):
            loss = F.cross_entropy(model(images.to(device)), labels.to(device))
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            schedule.step()
            print(f"step {step:2d} loss {loss.item():.6f}")
        print(f"epoch {epoch} accuracy {accuracy(model, test_loader, device):.4f}")


if __name__ == "__main__":
    main()
