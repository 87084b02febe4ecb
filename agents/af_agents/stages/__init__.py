"""The replaceable stages of AF-SCQ: encode, retrieve, certify, value, select, actuate."""
