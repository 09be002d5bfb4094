"""Fits a small neural network, by Adam with dropout and weight decay."""

from itertools import pairwise

import numpy as np

HIDDEN = (64, 32)
STEPS, BATCH = 1_800, 256
RATE, DECAY, DROPOUT = 0.003, 0.6, 0.45


def fit_network(
    levels: np.ndarray, labels: np.ndarray, weights: np.ndarray, random: np.random.Generator
) -> list[np.ndarray]:
    """Each layer's matrix, whose last row is its bias. `levels` has a row for each block."""
    mean, spread = levels.mean(axis=0), levels.std(axis=0) + 8
    inputs = (levels - mean) / spread
    layers = [
        random.standard_normal((size + 1, next_size), np.float32) / size**0.5
        for size, next_size in pairwise([inputs.shape[1], *HIDDEN, 1])
    ]
    moments = [np.zeros((2, *layer.shape), np.float32) for layer in layers]
    masks = (random.random((8 * BATCH, inputs.shape[1])) > DROPOUT) / np.float32(1 - DROPOUT)
    for step, rows in enumerate(
        random.choice(len(labels), (STEPS, BATCH), p=weights / weights.sum())
    ):
        dropped = inputs[rows] * masks[random.integers(7 * BATCH) :][:BATCH]
        rate = RATE * min(1, (step + 1) / 100) * (1 - step / STEPS)
        slopes = _slopes(layers, dropped, labels[rows, None].astype(np.float32))
        for layer, slope, (drift, noise) in zip(layers, slopes, moments, strict=True):
            drift += 0.1 * (slope - drift)
            noise += 0.01 * (slope * slope - noise)
            layer -= rate * (DECAY * layer + drift / (np.sqrt(noise) + 1e-7))
    layers[0][:-1] /= spread[:, None]  # Fold the scaling in, so that it takes levels as they are.
    layers[0][-1] -= mean @ layers[0][:-1]
    return layers


def _slopes(layers: list[np.ndarray], inputs: np.ndarray, labels: np.ndarray) -> list[np.ndarray]:
    outputs = [inputs]
    for layer in layers[:-1]:
        outputs.append(np.maximum(outputs[-1] @ layer[:-1] + layer[-1], 0))
    odds = outputs[-1] @ layers[-1][:-1] + layers[-1][-1]
    error = (1 / (1 + np.exp(-odds)) - labels) / len(labels)
    slopes = []
    for layer, output in zip(layers[::-1], outputs[::-1], strict=True):
        slopes.append(np.vstack([output.T @ error, error.sum(axis=0)]))
        if output is not inputs:
            error = error @ layer[:-1].T * (output > 0)
    return slopes[::-1]
