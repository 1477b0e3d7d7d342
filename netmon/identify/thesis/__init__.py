"""The methods of [R], whose equation numbers these modules cite.

[R] E.-E. Răclaru, Topology detection using Bayesian statistics, MSc thesis, TU Eindhoven, 2018.
"""
