"""What netmon takes from a broker at most. Whatever goes past a limit is dropped and counted."""

PAYLOAD_BYTES = 4 * 2**20
VALUES_PER_MESSAGE = 100_000  # times, names and qualities included
NESTING = 16
ARRAY_LENGTH = 128  # a longer list of bare numbers is a waveform, not a set of signals
NAME_LENGTH = 400  # of a topic, and of a signal's name
SIGNALS = 5000  # the default of `signals.limit`
ANNOUNCED_NAMES = 100_000  # held from Sparkplug births, and as many from Siemens metadata
CACHED_NAMES = 8192  # in each cache of what a topic or a key means
WAITING_MESSAGES = 100_000
WAITING_BYTES = 64 * 2**20
