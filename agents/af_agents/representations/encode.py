from af_agents.representations.scaling import StepScaled
Encoder=object
def encoded(data, settings, seed):
    e=StepScaled.fit(data); return e,e(data.observations)
