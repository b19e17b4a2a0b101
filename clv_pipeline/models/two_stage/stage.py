"""One stage's contest: four learners and their four ensembles, judged by validation ASE (Table 3)."""

import itertools
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel

from clv_pipeline.models.two_stage.inputs import Input, input_matrix, learn_inputs
from clv_pipeline.models.two_stage.learners import Constant, Examples, Learner, Network, Trees


class Candidates(NamedTuple):
    boosting: list[tuple[float, int]]
    """Shrinkage and depth."""
    networks: list[tuple[int, float]]
    """Hidden units and weight decay."""


STAGE_1 = Candidates(boosting=[(0.25, 2), (0.25, 3)], networks=[(4, 0.25), (4, 0.5)])
STAGE_2 = Candidates(boosting=[(0.05, 3), (0.05, 4)], networks=[(6, 0.05), (6, 0.5)])


class Stage(BaseModel):
    """The winning candidate, which averages its members, and how every candidate did."""

    validation_ase: dict[str, float]
    winner: str
    inputs: list[Input]
    members: list[Learner]

    @classmethod
    def learn(
        cls, features: pd.DataFrame, target: np.ndarray, role: np.ndarray, candidates: Candidates
    ) -> Self:
        """Learn from the rows whose role is train, and choose on those whose role is validation."""
        training, validating = role == "train", role == "validation"
        seen = features[training]
        inputs = learn_inputs(seen, target[training])
        if not inputs or len(np.unique(target[training])) == 1:
            return cls.constant(target[training].mean(), target[validating])
        train = Examples(input_matrix(inputs, seen), target[training])
        validation = Examples(input_matrix(inputs, features[validating]), target[validating])

        with ThreadPoolExecutor(1) as beside:
            boosted = {
                f"Boosting S{shrinkage}/D{depth}": beside.submit(
                    Trees.boost, train, validation, shrinkage, depth
                )
                for shrinkage, depth in candidates.boosting
            }
            networks: dict[str, Learner] = {
                f"Neural H{units}/D{decay}": Network.train(train, validation, units, decay)
                for units, decay in candidates.networks
            }
        boosting: dict[str, Learner] = {name: future.result() for name, future in boosted.items()}
        learners = boosting | networks
        predicted = {name: learner.predict(validation.inputs) for name, learner in learners.items()}
        teams = [*zip(learners), *itertools.product(boosting, networks)]
        ase = {team: validation.ase(np.mean([predicted[name] for name in team], axis=0)) for team in teams}
        winner = min(teams, key=ase.__getitem__)
        return cls(
            validation_ase={" + ".join(team): error for team, error in ase.items()},
            winner=" + ".join(winner),
            inputs=inputs,
            members=[learners[name] for name in winner],
        )

    @classmethod
    def constant(cls, value: float, validation_target: np.ndarray) -> Self:
        """No contest: there is nothing to tell customers apart by."""
        ase = np.mean((validation_target - value) ** 2)
        return cls(
            validation_ase={"Constant": ase}, winner="Constant", inputs=[], members=[Constant(value=value)]
        )

    def predict(self, features: pd.DataFrame) -> np.ndarray:
        inputs = input_matrix(self.inputs, features)
        return np.asarray(np.mean([member.predict(inputs) for member in self.members], axis=0))
