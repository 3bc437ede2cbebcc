"""N-gram models written the slow and obvious way, to compare lmstore with."""

import math
from collections import Counter, defaultdict
from functools import cache


def count(sentences, order):
    grams = Counter()
    for sentence in sentences:
        padded = ("<s>", *sentence, "</s>")
        for n in range(1, order + 1):
            grams.update(padded[i : i + n] for i in range(len(padded) - n + 1))
    return grams


class Model:
    def __init__(self, train, order, smoothing, k=1, discount=None, weights=None, alpha=0.4):
        self.order, self.smoothing = order, smoothing
        self.k, self.discount, self.weights, self.alpha = k, discount, weights, alpha
        grams = count(train, order)
        del grams["<s>",]
        self.vocabulary = sorted({gram[-1] for gram in grams} | {"<unk>"})
        if smoothing == "kneser_ney":
            words_before = Counter(gram[1:] for gram in grams)
            grams = {
                gram: c if len(gram) == order or gram[0] == "<s>" else words_before[gram]
                for gram, c in grams.items()
            }
        self.followers, self.classes = defaultdict(dict), defaultdict(Counter)
        for gram, c in grams.items():
            self.followers[gram[:-1]][gram[-1]] = c
            self.classes[len(gram)][c] += 1
        self._given = cache(self._given)

    def known(self, word):
        return word if word in self.vocabulary or word == "<s>" else "<unk>"

    def probability(self, word, context):
        context = tuple(map(self.known, context))[max(0, len(context) - self.order + 1) :]
        word = self.known(word)
        seen = self.followers.get(context, {})
        c, total = seen.get(word, 0), sum(seen.values())
        if self.smoothing == "mle":
            return c and c / total
        if self.smoothing == "laplace":
            return (c + self.k) / (total + self.k * len(self.vocabulary))
        return self._given(word, context)

    def perplexities(self, sentences):
        scored = [
            (self.known(word), self.probability(word, ["<s>", *sentence[:i]]))
            for sentence in sentences
            for i, word in enumerate([*sentence, "</s>"])
        ]
        known = [p for word, p in scored if p > 0 and word != "<unk>"]
        return _perplexity([p for _, p in scored]), _perplexity(known) if known else None

    def _given(self, word, context):
        def lower(word):
            return self._given(word, context[1:]) if context else 1 / len(self.vocabulary)

        seen, n = self.followers.get(context, {}), len(context) + 1
        c, total = seen.get(word, 0), sum(seen.values())
        if self.smoothing == "stupid_backoff":
            return c / total if c else self.alpha * lower(word) if context else self.alpha / total
        if not seen:
            return lower(word)
        if self.smoothing == "witten_bell":
            return (c + len(seen) * lower(word)) / (total + len(seen))
        if self.smoothing == "jelinek_mercer":
            share = self.weights[n - 1] / (1 - sum(self.weights[n:]))
            return share * c / total + (1 - share) * lower(word)
        if self.smoothing == "katz":
            return self._katz(word, seen, n, lower)
        freed = {each: self._discount(n, its_count) for each, its_count in seen.items()}
        return (c - freed.get(word, 0) + sum(freed.values()) * lower(word)) / total

    def _discount(self, n, c):
        of = self.classes[n]
        if self.discount:
            return self.discount
        if self.smoothing != "kneser_ney":
            return of[1] / (of[1] + 2 * of[2]) if of[1] and of[2] else 0.75
        if of[1] and of[2] and of[3]:
            y = of[1] / (of[1] + 2 * of[2])
            estimated = [k - (k + 1) * y * of[k + 1] / of[k] for k in (1, 2, 3)]
            if min(estimated) > 0:
                return estimated[min(c, 3) - 1]
        return min(c, 3) / 2

    def _katz(self, word, seen, n, lower):
        of, total, shares = self.classes[n], sum(seen.values()), {}
        if all(of[c] for c in range(1, 6)) and (cut := 6 * of[6] / of[1]) != 1:
            shares = {c: ((c + 1) * of[c + 1] / (c * of[c]) - cut) / (1 - cut) for c in range(1, 6)}
            if not all(0 < share <= 1 for share in shares.values()):
                shares = {}
        kept = {each: c * shares.get(c, 1) for each, c in seen.items()}
        if kept == seen:
            kept = {each: c - self._discount(n, c) for each, c in seen.items()}
        freed = 1 - sum(kept.values()) / total
        if n == 1:
            return kept.get(word, 0) / total + freed * lower(word)
        if len(seen) == len(self.vocabulary):
            return seen[word] / total
        return (
            kept[word] / total
            if word in seen
            else freed * lower(word) / (1 - sum(map(lower, seen)))
        )


def _perplexity(probabilities):
    if 0 in probabilities:
        return math.inf
    return 2 ** (-sum(map(math.log2, probabilities)) / len(probabilities))
