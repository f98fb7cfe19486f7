"""Fit the weights of product recognition on the tuning half of the queries. Needs PyTorch and the image-text model.

python -m benchmarks.products.fit_weights DATA --cache DIRECTORY

Writes extraction/subject/agreement.npz, and prints the weights for colorsearch/products/recognition/confidence.py.
"""

import pickle
from dataclasses import dataclass
from pathlib import Path

import click
import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, softmax

from benchmarks.products.datasets import open_cached_embedder
from benchmarks.products.train_agreement import TrainingExample, train_networks
from benchmarks.products.trials import Trial, TrialCollector, iter_groups
from colorsearch.products.recognition.confidence import MIN_PRINT_LOG_INLIERS, ConfidenceModel, compute_margin
from colorsearch.products.recognition.evidence import MatchFeatures, compute_inspection_features
from colorsearch.products.recognition.recognition import RECOGNITION_THRESHOLD
from extraction.subject.agreement import DEFAULT_WEIGHTS_PATH, predict_agreement

FOLD_COUNT = 4
# Weights of trials whose product is not in the catalogue: a wrong product is worse than none. Phone photos as
# references allow a stricter threshold than catalogue images do.
MISSING_WEIGHTS = {"catalog": 1.2, "plain": 1.2}
DEFAULT_MISSING_WEIGHT = 2.2
PROBABILITY_FLOOR = 0.01  # Keeps unrecognisable queries, such as a package's blank side, from skewing the fit.
L2_PENALTY = 1.0  # On the weights of standardised features.
# Sign constraints: more positive evidence must never lower a product's score, whatever the training data suggests.
SIGN_CONSTRAINTS = {"aligned": (None, None), "outlined": (None, None), "color_error": (None, 0), "conflict": (None, 0)}
BOUNDS = [SIGN_CONSTRAINTS.get(name, (0, None)) for name in MatchFeatures._fields]


@dataclass(frozen=True)
class TrainingCase:
    trial: Trial
    features: np.ndarray  # A row for each candidate.
    is_correct: np.ndarray  # True in the row of the query's product.


def cross_validate_agreements(examples: list[TrainingExample]) -> list[float]:
    """Score each example with networks trained without its brand, since a user's brands are not in the training set."""
    brands = sorted({brand for example in examples for brand in example.brands})
    counts = {brand: sum(example.brands[0] == brand for example in examples) for brand in brands}
    folds = {brand: index % FOLD_COUNT for index, brand in enumerate(sorted(brands, key=lambda brand: -counts[brand]))}
    networks = [
        train_networks([example for example in examples if fold not in map(folds.get, example.brands)])
        for fold in range(FOLD_COUNT)
    ]
    return [predict_agreement(example.cells, networks[folds[example.brands[0]]]) for example in examples]


def build_case(trial: Trial, agreements: list[float], with_model: bool) -> TrainingCase:
    rows = []
    for product, features in trial.features.items():
        product_agreements = [agreements[index] for index in trial.example_indices.get(product, [])]
        features = features._replace(**compute_inspection_features(product_agreements, features.inliers))
        rows.append(features if with_model else features._replace(closeness=0, cosine=0))
    return TrainingCase(
        trial, np.array(rows, float), np.array([product == trial.query.product for product in trial.features])
    )


def get_trial_weight(trial: Trial) -> float:
    return trial.weight * (1 if trial.known else MISSING_WEIGHTS.get(trial.group, DEFAULT_MISSING_WEIGHT))


def fit_ranking_weights(cases: list[TrainingCase]) -> np.ndarray:
    """Fit a conditional logit, so that the softmax over each case's candidates favours the correct product."""
    features, is_correct = (
        np.concatenate([case.features for case in cases]),
        np.concatenate([case.is_correct for case in cases]),
    )
    counts = [len(case.is_correct) for case in cases]
    scale, starts = features.std(axis=0) + 0.05, np.cumsum([0, *counts[:-1]])

    def compute_loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        exponentials = np.exp(features @ (weights / scale))
        probabilities = exponentials / np.add.reduceat(exponentials, starts).repeat(counts)
        correct = probabilities[is_correct]
        gradient = (
            ((correct / (correct + PROBABILITY_FLOOR)).repeat(counts) * (probabilities - is_correct)) @ features / scale
        )
        return L2_PENALTY * weights @ weights - np.log(
            correct + PROBABILITY_FLOOR
        ).sum(), gradient + 2 * L2_PENALTY * weights

    # These features describe the kind of query image, so they cannot discriminate between products.
    bounds = [
        (0, 0) if name in ("outlined", "studio") else bound
        for name, bound in zip(MatchFeatures._fields, BOUNDS, strict=True)
    ]
    return minimize(compute_loss, np.zeros(len(scale)), jac=True, bounds=bounds).x / scale


def fit_weights(cases: list[TrainingCase]) -> ConfidenceModel:
    """Fit the ranking and confidence weights, so that the confidence is the probability of being correct."""
    ranking = fit_ranking_weights([case for case in cases if case.is_correct.any()]).round(1)
    scores = [case.features @ ranking for case in cases]
    rows = np.array([[*case.features[s.argmax()], compute_margin(s), 1] for case, s in zip(cases, scores, strict=True)])
    is_correct = np.array([case.is_correct[s.argmax()] for case, s in zip(cases, scores, strict=True)])
    top_probabilities = np.array([softmax(s).max() for s in scores])
    weights = np.array([get_trial_weight(case.trial) for case in cases])
    scale = np.append(rows[:, :-1].std(axis=0) + 1e-3, 0.02)  # The bias is barely penalised.

    def compute_loss(theta: np.ndarray) -> float:
        confidence = top_probabilities * expit(rows @ (theta / scale))
        return L2_PENALTY * theta @ theta - weights @ np.log(np.where(is_correct, confidence, 1 - confidence) + 1e-6)

    *known, lead_weight, bias = minimize(compute_loss, 0 * scale, bounds=[*BOUNDS, (0, None), (None, None)]).x / scale
    return ConfidenceModel(
        MatchFeatures(*ranking.tolist()),
        MatchFeatures(*np.round(known, 1).tolist()),
        round(lead_weight, 2),
        round(bias, 1),
    )


def report_rates(cases: list[TrainingCase], weights: ConfidenceModel) -> None:
    for group in dict.fromkeys(case.trial.group for case in cases):
        full_cases = [case for case in cases if case.trial.group == group and case.trial.weight == 1]
        probabilities = [weights.compute_confidences(case.features) for case in full_cases]
        is_correct = np.array([case.is_correct[p.argmax()] for case, p in zip(full_cases, probabilities, strict=True)])
        recognized = np.array([p.max() >= RECOGNITION_THRESHOLD for p in probabilities])
        known = np.array([c.trial.known for c in full_cases])
        if is_correct.any():
            rates = f"{is_correct[known].mean():.1%} first, {recognized[is_correct].mean():.1%} of them recognised"
            print(f"# {group}: {known.sum()} known, {rates}; {recognized[~known].mean():.1%} of the missing recognised")


def format_as_source(name: str, weights: ConfidenceModel) -> str:
    ranking, confidence = (
        ", ".join(f"{field}={w}" for field, w in vector._asdict().items() if w) for vector in weights[:2]
    )
    features = f"identity_weights=MatchFeatures({ranking}), presence_weights=MatchFeatures({confidence})"
    return f"{name} = ConfidenceModel({features}, margin_weight={weights.margin_weight}, bias={weights.bias})"


@click.command()
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.option("--cache", type=click.Path(path_type=Path), required=True, help="Empty it after any change to the cues.")
def main(data: Path, cache: Path) -> None:
    if not (trials_path := cache / "trials.pickle").exists():
        with open_cached_embedder(cache) as embed:
            collector = TrialCollector(embed)
            for group in iter_groups(data, cache):
                collector.add_group(*group)
        trials_path.write_bytes(pickle.dumps((collector.trials, collector.examples)))
    trials, examples = pickle.loads(trials_path.read_bytes())
    if not (agreements_path := cache / "agreements.pickle").exists():
        np.savez(DEFAULT_WEIGHTS_PATH, **(network := train_networks(examples)))
        seen_scores = [predict_agreement(example.cells, network) for example in examples]
        agreements_path.write_bytes(pickle.dumps({"seen": seen_scores, "unseen": cross_validate_agreements(examples)}))
    agreements = pickle.loads(agreements_path.read_bytes())
    unprinted = [
        trial
        for trial in trials
        if max(features.inliers for features in trial.features.values()) < MIN_PRINT_LOG_INLIERS
    ]
    for name, subset in ("WEIGHTS_WITHOUT_EMBEDDING", trials), ("WEIGHTS_WITH_EMBEDDING", unprinted):
        # Fit on both: a user's packages will be between the training examples and entirely unseen brands.
        cases = {
            kind: [build_case(trial, scores, subset is unprinted) for trial in subset]
            for kind, scores in agreements.items()
        }
        weights = fit_weights(cases["seen"] + cases["unseen"])
        for kind, kind_cases in cases.items():
            print(f"# Brands {kind} in training")
            report_rates(kind_cases, weights)
        print(format_as_source(name, weights))


if __name__ == "__main__":
    main()
