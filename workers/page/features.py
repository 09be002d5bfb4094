"""The features that rest on training. Changing any of them means training the model again.

Each function returns a row for each feature and a column for each block.
"""

import numpy as np

from workers.page.layout import Floats, around, running_sum, shifted, since
from workers.page.measures import Measures


def term_features(page: Measures, names: Floats, words: Floats) -> Floats:
    """What the values of the terms suggest. An unknown term, as in a new language, is zero."""
    layout = page.layout
    low, high, total = page.names.summary(names)
    low = np.minimum.reduceat(low, layout.outer_box)
    high = np.maximum.reduceat(high, layout.outer_box)
    total = np.add.reduceat(total, layout.outer_box)
    # A name on a wrapper of the whole page, such as `has-sidebar`, says nothing about its parts.
    is_part = layout.totals(page.size) < 0.8 * page.size.sum()
    worst = layout.down(np.minimum, low * is_part)[layout.own]
    word_low, word_high, said = page.words.summary(words)
    opening = word_low[layout.starts] * is_part * (page.level[layout.starts] > 0)
    rows = [
        *(values[at] for at in (layout.own, *layout.levels[:2]) for values in (low, high, total)),
        worst,
        layout.down(np.maximum, high * is_part)[layout.own],
        layout.down(np.minimum, total * is_part)[layout.own],
        layout.inherited(total * is_part),
        worst - (worst * page.prose).sum() / (page.prose.sum() + 1),
        word_low,
        word_high,
        said,
        said[page.heading],
        word_low[page.heading],
        word_low[page.chapter],
        layout.down(np.minimum, opening)[layout.own],
        shifted(said, -1),
        shifted(said, 1),
        *(layout.totals(said) / (layout.ends - layout.starts))[layout.levels[:2]],
        *(around(said, 4)),
    ]
    return np.array(rows, np.float32)


def context_features(page: Measures, chance: Floats) -> Floats:
    """What the first pass made of each block's surroundings."""
    layout, size = page.layout, page.size
    content = chance * size
    expected = content.sum() + 1
    held, wanted = layout.totals(size), layout.totals(content)
    fit = 2 * wanted / (held + expected)  # the F1 of returning just that region
    best = np.argmax(fit)
    place = page.place
    is_sure = (chance > 0.7) & (size > 60)
    section = page.heading + 1
    rows = [
        chance,
        *(shifted(chance, by) for by in (-2, -1, 1, 2)),
        *(wanted / held)[layout.levels],
        *np.sqrt(np.maximum(wanted, 0) / expected)[layout.levels],
        *(layout.totals(chance) / (layout.ends - layout.starts))[layout.levels[:2]],
        layout.down(np.maximum, fit * (np.arange(len(fit)) > 0))[layout.own],
        layout.down(np.minimum, wanted / held + (fit > 0.5))[layout.levels[0]],
        np.arcsinh(place - layout.starts[best]),
        np.arcsinh(layout.ends[best] - 1 - place),
        running_sum(content)[:-1] / expected,
        np.log1p(place - since(is_sure)),
        np.log1p(place - since(is_sure[::-1]))[::-1],
        (np.bincount(page.style, content) / np.bincount(page.style, size))[page.style],
        np.sqrt(np.bincount(page.style, content) / expected)[page.style],
        np.bincount(section, content)[section] / np.bincount(section, size)[section],
        chance[page.heading],
        chance[page.first_copy] * (page.first_copy < place),
        chance / chance.max(),
        np.full(layout.size, np.log(expected)),
        np.full(layout.size, fit[best]),
        np.full(layout.size, (content * chance).sum() / expected),
    ]
    for reach in (3, 10):
        sides = zip(around(content, reach), around(size, reach), strict=True)
        rows += [part / (whole + 1) for part, whole in sides]
    return np.array(rows, np.float32)
