"""Paired beam search: a beam for each role, whose k-th hypothesis reads the k-th of the other roles'."""

from collections.abc import Sequence

import torch
from torch import Tensor
from transformers import NoRepeatNGramLogitsProcessor

from gistgrid.systems.role.backbone import Backbone, State
from gistgrid.systems.role.inputs import RoleTemplate, Source


class Beams:
    """One role's beams, for a batch of conversations."""

    def __init__(self, backbone: Backbone, template: RoleTemplate, conversations: int) -> None:
        self._system, self._closing, self._unwritable = backbone.system, template.closing, template.unwritable
        self._size, self._device = self._system.beams, backbone.device
        self.tokens = torch.full((conversations * self._size, 1), backbone.start_token, device=self._device)
        self._totals = torch.full((conversations, self._size), -torch.inf, device=self._device)
        self._totals[:, 0] = 0  # a conversation's rows all start alike, so only one of them counts
        self._ended: list[list[tuple[float, list[int]]]] = [[] for _ in range(conversations)]
        self.searching = [True] * conversations

    @property
    def live(self) -> Tensor:
        return torch.tensor(self.searching, device=self._device).repeat_interleave(self._size)[:, None]

    @property
    def best(self) -> list[list[int]]:
        return [max(ended, key=lambda hypothesis: hypothesis[0])[1] for ended in self._ended]

    def advance(self, log_probabilities: Tensor) -> Tensor:
        """Takes each row's next-token scores, and gives the row that each new one continues."""
        scores = self._totals.view(-1, 1) + self._allowed(log_probabilities)
        totals, places = scores.view(len(self._ended), -1).topk(2 * self._size)
        chosen = []
        for i, (own_totals, own_places) in enumerate(zip(totals.tolist(), places.tolist(), strict=True)):
            first = i * self._size
            if self.searching[i]:
                steps = (divmod(place, scores.shape[1]) for place in own_places)
                chosen += self._pruned(
                    i, [(t, first + row, token) for t, (row, token) in zip(own_totals, steps, strict=True)]
                )
            else:
                chosen += [(0.0, first + k, self._closing) for k in range(self._size)]
        kept_totals, rows, tokens = (torch.tensor(part, device=self._device) for part in zip(*chosen, strict=True))
        self._totals, self.tokens = (
            kept_totals.view_as(self._totals),
            torch.cat([self.tokens[rows], tokens[:, None]], 1),
        )
        return rows

    def _allowed(self, log_probabilities: Tensor) -> Tensor:
        scores = log_probabilities.clone()
        scores[:, self._unwritable] = -torch.inf
        if self.tokens.shape[1] <= self._system.min_output_tokens:
            scores[:, self._closing] = -torch.inf
        if self._system.no_repeat_ngram:
            scores = NoRepeatNGramLogitsProcessor(self._system.no_repeat_ngram)(self.tokens, scores)
        return scores

    def _pruned(self, conversation: int, candidates: list[tuple[float, int, int]]) -> list[tuple[float, int, int]]:
        length, ended, is_bert = self.tokens.shape[1], self._ended[conversation], self._system.backbone == "bert"
        at_limit = length >= self._system.max_output_tokens
        for total, row, token in candidates[: self._size]:
            if at_limit or (token == self._closing and total > -torch.inf):
                penalty = ((5 + length) / 6) ** 0.95 if is_bert else length
                ended.append((total / penalty, [*self.tokens[row, 1:].tolist(), token]))
        # Unlikely early endings can fill the count while the best hypothesis is still a word from its own.
        settled = len(ended) >= self._size and max(score for score, _ in ended) >= candidates[0][0] / length
        if at_limit or (candidates[0][2] == self._closing if is_bert else settled):
            self.searching[conversation] = False
            return candidates[: self._size]  # frozen: the other roles go on reading these
        return [candidate for candidate in candidates if candidate[2] != self._closing][: self._size]


@torch.inference_mode()
def paired_search(backbone: Backbone, template: RoleTemplate, sources: Sequence[Source]) -> list[list[list[int]]]:
    """For each decoder, each source's best summary."""
    memory = backbone.encode(sources)
    beams = [Beams(backbone, template, len(sources)) for _ in range(backbone.decoder_count)]
    states: list[State] = [{} for _ in beams]
    while any(any(own.searching) for own in beams):
        decoded = backbone.decode(memory, [own.tokens[:, -1:] for own in beams], [own.live for own in beams], states)
        for own, output, state in zip(beams, decoded, states, strict=True):
            rows = own.advance(output.log_probabilities[:, 0])
            state.update({name: cached[rows] for name, cached in state.items()})
    return [own.best for own in beams]
