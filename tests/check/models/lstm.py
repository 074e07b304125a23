"""A packed, bidirectional LSTM encoder and a decoder that steps a cell by hand, trained by Adam."""

import logging
import time

import torch
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence


class Translator(nn.Module):
    def __init__(self, words=12, width=8):
        super().__init__()
        self.embed = nn.Embedding(words, width)
        self.encoder = nn.LSTM(width, width, 2, batch_first=True, dropout=0.1, bidirectional=True)
        self.drop = nn.Dropout(0.2)
        self.cell = nn.LSTMCell(2 * width, 2 * width)
        self.head = nn.Linear(2 * width, words)

    def forward(self, tokens, lengths):
        packed = pack_padded_sequence(self.embed(tokens), lengths, batch_first=True, enforce_sorted=False)
        encoded, (last, _) = self.encoder(packed)
        memory = self.drop(pad_packed_sequence(encoded, batch_first=True)[0])
        hidden = torch.cat([last[-2], last[-1]], dim=1)
        state = torch.zeros_like(hidden)
        outputs = []
        for _ in range(3):
            focus = torch.bmm(memory, hidden.unsqueeze(2)).softmax(1)
            hidden, state = self.cell((focus * memory).sum(1), (hidden, state))
            outputs.append(self.head(hidden))
        return torch.stack(outputs, dim=2)


def main():
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    model = Translator()
    criterion = nn.CrossEntropyLoss()
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01, betas=(0.9, 0.98))
    for step in range(20):
        started = time.time()
        tokens, lengths = torch.randint(12, (5, 6)), torch.randint(3, 7, (5,))
        loss = criterion(model(tokens, lengths), tokens[:, :3])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        logging.info("step %d loss %.5f [%.4f]", step, loss.item(), time.time() - started)


if __name__ == "__main__":
    main()
