"""Many logistic regressions over one matrix, solved together.

A *chain* is one model, followed from the smallest C to the largest. Every tensor has one row for
each chain, and the objective is ``loss + strength * penalty``, where the strength is 1 / C.
"""
