"""Trains a small network in plain device memory: many short launches, from deep stacks on two threads."""

import time

import torch

torch.manual_seed(0)
layers = (layer for _ in range(6) for layer in (torch.nn.Linear(256, 256), torch.nn.ReLU()))
model = torch.nn.Sequential(*layers).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=1e-3, momentum=0.9)
batch = torch.randn(64, 256, device="cuda")


def train(steps: int) -> None:
    for _ in range(steps):
        optimizer.zero_grad()
        model(batch).square().mean().backward()
        optimizer.step()
    torch.cuda.synchronize()


train(1)  # loads the libraries
start = time.perf_counter()
train(600)
print(f"inner time: {(time.perf_counter() - start) * 1000:.3f} ms")
