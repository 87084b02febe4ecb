"""`afscq-probed`: AF-SCQ with a threshold that probes have shown to accept few false edges."""

import warnings

import numpy as np

from af_agents.errors import GraphWarning
from af_agents.graph_plan import GraphPlan
from af_agents.latent import Transitions
from af_agents.pipeline import Pipeline
from af_agents.planner import AnyPlan, Planner
from af_agents.proposing.plan import ProposingPlan
from af_agents.settings import ProbedSettings
from af_agents.stages.graph import Graph
from af_agents.stages.probing import ProbedCertificate, calibrate, plan_success_bound
from af_agents.stages.retrieve import Nodes
from af_datasets.types import ActionFreeData, Grounding

_SHORTEST = 0.5  # in steps
# Each threshold that is tested would accept this share of the logged steps.
_COVERAGES = (0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.95, 0.99)


class Prober:
    """The candidate edges of a pipeline, scored once, and ready to be tried."""

    def __init__(self, pipeline: Pipeline, transitions: Transitions, settings: ProbedSettings) -> None:
        score, graph = pipeline.score(), pipeline.graph(None)
        assert score is not None
        self._score, self._actuator, self._settings = score, pipeline.actuator, settings
        self._latents, self._shortest = transitions.latents, _SHORTEST * transitions.step
        # Nodes lie farther apart than this, so no edge of the graph is dropped for another's fault.
        self._same_edge = settings.spacing * transitions.step if isinstance(graph, Graph) else 0.0
        edges = graph.certified_rows()
        lengths = np.linalg.norm(self._latents[edges[:, 1]] - self._latents[edges[:, 0]], axis=1)
        self.edges = edges[lengths >= self._shortest]
        self.scores = score(*self._latents[self.edges.T]) if len(self.edges) else np.zeros(0)
        self._thresholds = np.quantile(pipeline.held_out_scores(score), _COVERAGES)

    def certificate(self, grounding: Grounding, rng: np.random.Generator) -> ProbedCertificate:
        def probe(edge: int) -> bool:
            source, target = self.edges[edge].tolist()
            return grounding.probe(
                source, target, self._actuator(self._latents[source], self._latents[target])
            )

        settings, budget = self._settings, grounding.probes_left
        found = calibrate(
            self.scores, self._thresholds, probe, budget, settings.delta, settings.confidence, rng
        )
        refuted = np.hstack(list(self._latents[self.edges[found.refuted].T]))
        threshold = -1.0 if found.threshold is None else found.threshold
        return ProbedCertificate(self._score, threshold, self._shortest, refuted, self._same_edge)


class ProbedAFSCQ(Planner[ProbedSettings]):
    name = "afscq-probed"
    defaults = ProbedSettings()
    probes_wanted = 500

    def _plan(
        self,
        data: ActionFreeData,
        grounding: Grounding,
        transitions: Transitions,
        nodes: Nodes,
        rng: np.random.Generator,
    ) -> AnyPlan:
        settings, budget = self.settings, grounding.probes_left
        pipeline = Pipeline(settings, data, grounding, transitions, nodes, rng)
        certificate = Prober(pipeline, transitions, settings).certificate(grounding, rng)
        if certificate.threshold < 0:
            warnings.warn(
                f"afscq-probed abstains: {budget} probes showed no threshold to accept at most "
                f"delta={settings.delta} false edges. It certifies no edge, and follows the logged steps.",
                GraphWarning,
                stacklevel=2,
            )
        return pipeline.plan(pipeline.graph(certificate))

    def report(self) -> dict[str, float]:
        plan, settings = self.fitted.plan, self.settings
        assert isinstance(plan, GraphPlan | ProposingPlan)
        certificate = plan.graph.certificate
        assert isinstance(certificate, ProbedCertificate)
        abstained = certificate.threshold < 0
        bound = plan_success_bound(settings.delta, settings.horizon, settings.concentration)
        return super().report() | {
            "abstained": abstained,
            "refuted_edges": len(certificate.refuted),
            "plan_success_bound": 0.0 if abstained else bound,
        }
