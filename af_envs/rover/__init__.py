"""The Grounding family: what does an action do here?"""
