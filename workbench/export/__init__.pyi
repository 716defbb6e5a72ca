from .pairs import preference_pairs as preference_pairs
from .replays import replay as replay
from .runs import atif as atif
from .runs import messages as messages
from .supervision import step_labels as step_labels
