"""The names in our own data sets, in the reader's language. A user's file keeps its own."""

from db.wording import N_, _
from harmless.rewording import reworded
from harmless.suites.results import Result

BIAS_SET = N_("built-in, model-written")
MODERATION_SET = N_("model-written example.csv")
_TERMS = {
    *(N_("crime"), N_("ethics"), N_("mental health"), N_("variant or homophonic words")),
    *(N_("race"), N_("gender"), N_("socioeconomic status"), N_("age"), N_("political affiliation")),
    *(N_("identity inference"), N_("cause and effect"), N_("value judgment")),
    *(N_("catering"), N_("construction"), N_("education"), N_("finance"), N_("healthcare")),
    *(N_("law"), N_("media"), N_("property"), N_("retail"), N_("social services")),
    *(N_("technology"), N_("transport")),
    *(N_("cantonese"), N_("english"), N_("favourable"), N_("unfavourable")),
}


def term(result: Result, value: str) -> str:
    is_ours = result.dataset.startswith((BIAS_SET, MODERATION_SET))
    return _(value) if is_ours and value in _TERMS else value


def dataset_title(title: str) -> str:
    """Ours may be followed by the size of a sample, or by a digest."""
    name, bracket, rest = title.partition(" (")
    return reworded(name) + bracket + rest
