"""One module of a network whose topology is unknown, by the chain of [V].

[V] V. C. Rajagopal, K. R. Ramaswamy and P. M. J. Van den Hof, Learning local modules in dynamic networks without
    prior topology information.
"""
