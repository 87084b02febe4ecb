"""`nn`: aims at the candidate whose neighbours earned most, and looks no further ahead."""

from af_agents.algorithms.afscq import AFSCQ, AFSCQSettings


class NearestNeighbour(AFSCQ):
    name = "nn"
    defaults = AFSCQSettings(certificate="none", value="myopic", focus=0)
