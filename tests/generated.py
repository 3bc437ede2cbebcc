"""A seeded corpus that every clone has. It uses only `random()`, which Python never changes."""

import random

TYPES = 4000


def corpus():
    """Train and test, a sentence a line. A word mostly follows from the one or two before it."""
    draw = random.Random(1).random

    def zipfian(most):
        # Products of draws, since pow and log may differ between platforms.
        return int(most * draw() * draw() * draw() * draw())

    lines = []
    for _ in range(6000):
        words = [0, 0]
        for _ in range(1 + int(14 * draw())):
            kind = draw()
            seen = 31 * words[-2] + 7 * words[-1] if kind < 0.3 else 13 * words[-1]
            words.append(zipfian(TYPES) if kind > 0.6 else (seen + zipfian(12)) % 97)
        lines.append(" ".join(f"w{word}" for word in words[2:]))
    return lines[:5000], lines[5000:]
