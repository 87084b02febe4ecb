"""The Chance family: was that step chosen, or luck?"""
