"""`afscq-paper`: the six steps of the AF-SCQ paper's section 5, as settings of `afscq`'s graph planner."""

from af_agents.algorithms.afscq import AFSCQ, AFSCQSettings


class PaperAFSCQ(AFSCQ):
    name = "afscq-paper"
    defaults = AFSCQSettings(
        # 1. An encoder, trained by InfoNCE between consecutive observations: encoders/objectives.py.
        encoder="contrastive",
        # 2. Pairs of models that minimise |f(z, I(z, z')) - z'|²: dynamics/latent_control.py.
        certificate="residual",
        ensemble=5,
        # 3. A threshold on that residual, from held-out transitions.
        delta=0.1,
        # 4. The graph of the k nearest nodes that pass it.
        planner="graph",
        k=64,
        max_nodes=200_000,
        max_candidates=1_600_000,
        # 5. Q(z, z') regresses on r(z, z') + discount max Q(z', z''): planning/graph/neural_critic.py.
        value="neural",
        discount=0.9,
        # 6. The best accepted successor, and a decoder from its latent control to the action.
        choice="greedy",
        actuator="latent-control",
    )
