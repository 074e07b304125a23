"""A convolutional GAN with spectral normalisation and a gradient penalty. Each round steps two optimizers."""

import torch
import torch.nn.functional as F
from torch import nn


class Generator(nn.Module):
    def __init__(self):
        super().__init__()
        self.seed = nn.ConvTranspose2d(6, 8, 4)
        self.norm = nn.BatchNorm2d(8)
        self.paint = nn.Conv2d(8, 1, 3, padding=1)

    def forward(self, noise):
        x = F.relu(self.norm(self.seed(noise)))
        x = F.interpolate(x, scale_factor=2, mode="bilinear", align_corners=False)
        return torch.tanh(self.paint(x))


class Critic(nn.Module):
    def __init__(self):
        super().__init__()
        self.look = nn.utils.spectral_norm(nn.Conv2d(1, 8, 4, 2, 1))
        self.act = nn.LeakyReLU(0.2)
        self.judge = nn.Linear(8 * 16, 1)

    def forward(self, images):
        return self.judge(self.act(self.look(images)).flatten(1)).squeeze(1)


def penalty(critic, real, fake):
    share = torch.rand(len(real), 1, 1, 1)
    mixed = (share * real + (1 - share) * fake).requires_grad_()
    (slope,) = torch.autograd.grad(critic(mixed).sum(), mixed, create_graph=True)
    return (slope.flatten(1).norm(2, dim=1) - 1).square().mean()


generator, critic = Generator(), Critic()
for_generator = torch.optim.Adam(generator.parameters(), lr=2e-3, betas=(0.5, 0.999))
for_critic = torch.optim.RMSprop(critic.parameters(), lr=1e-3)
criterion = nn.BCEWithLogitsLoss()
for step in range(20):
    real = torch.sin(torch.rand(6, 1, 1, 1) * torch.arange(64.0).view(8, 8))
    fake = generator(torch.randn(6, 6, 1, 1))

    for_critic.zero_grad()
    critic_loss = criterion(critic(real), torch.ones(6)) + criterion(critic(fake.detach()), torch.zeros(6))
    (critic_loss + 0.1 * penalty(critic, real, fake.detach())).backward()
    for_critic.step()

    for_generator.zero_grad()
    generator_loss = criterion(critic(fake), torch.ones(6))
    generator_loss.backward()
    for_generator.step()
    print(f"[{step}/20] D {critic_loss.item():.4f} G {generator_loss.item():.4f}")
