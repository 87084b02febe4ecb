"""`nocert`: `afscq` without its certificate, so it believes every retrieved candidate."""

from af_agents.algorithms.afscq import AFSCQ, AFSCQSettings


class NoCert(AFSCQ):
    name = "nocert"
    defaults = AFSCQSettings(certificate="none")
