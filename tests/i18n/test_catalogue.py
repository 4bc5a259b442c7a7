import ast
import re
from string import Formatter

from db.i18n import _
from harmless.i18n.catalogue import CHINESE, ENGLISH, in_language, without_hint
from harmless.i18n.stored import reworded
from tools.catalogue import calls_in_code, messages_in_code, translations

SIMPLIFIED_ONLY = set("这个们来为说时会对开关标签项录数据库应该无设选择误导评审钥连级测试传载务员")


def fields(text):
    return {name for _text, name, _format, _conversion in Formatter().parse(text) if name}


def last(text):
    return text if isinstance(text, str) else text[-1]


def test_every_message_has_a_translation_with_the_same_fields():
    catalogue, problems = translations(), []
    wanted = [message for message in messages_in_code() if message.id]
    for message in wanted:
        found = catalogue.get(message.id)
        if not found or found.fuzzy or not last(found.string):
            problems.append(f"missing: {message.id}")
        elif fields(last(found.string)) != fields(without_hint(last(message.id))):
            problems.append(f"other fields: {message.id}")
        elif SIMPLIFIED_ONLY & set(last(found.string)):
            problems.append(f"simplified characters: {message.id}")
    assert not problems, "run `make catalogue`, then translate:\n" + "\n".join(problems)
    assert len(catalogue) == len(wanted), "run `make catalogue` to drop unused messages"


def test_each_message_is_given_the_fields_that_it_names():
    wrong = []
    for file, call in calls_in_code():
        name, given = ast.unparse(call.func), {keyword.arg for keyword in call.keywords}
        if name in ("_", "ngettext") and isinstance(call.args[0], ast.JoinedStr):
            wrong.append(f"{file}:{call.lineno}")
        if name in ("_", "ngettext") and isinstance(call.args[0], ast.Constant):
            named = fields(call.args[0].value) - ({"n"} if name == "ngettext" else set())
            if given and None not in given and named != given:
                wrong.append(f"{file}:{call.lineno}")
        if name == "row_warning" and any(fields(t.value) != {"n", "first"} for t in call.args):
            wrong.append(f"{file}:{call.lineno}")
    assert wrong == []


def test_no_page_or_error_has_words_that_skip_the_catalogue():
    def is_prose(node):
        parts = node.values if isinstance(node, ast.JoinedStr) else [node]
        texts = [str(part.value) for part in parts if isinstance(part, ast.Constant)]
        return any(re.match(r"[A-Z][a-z]+( [a-z]|$)", text) for text in texts)

    for_the_terminal = ("harmless/cli/", "harmless/web/server/addresses.py")
    untranslated = [
        f"{file}:{call.lineno}"
        for file, call in calls_in_code()
        if re.fullmatch(r"st\.\w+|UserError", ast.unparse(call.func))
        and is_prose(call.args[0])
        and not file.startswith(for_the_terminal)
    ]
    assert untranslated == []


# No page shows these modules' messages, or no control does what they advise.
WITHOUT_A_CONTROL = (
    *("db/", "harmless/doctor/", "harmless/demo/", "harmless/portable/", "harmless/jobs/control"),
    *("annotate/study/studies", "judge/kinds/llama_guard", "harmless/web/pages/team/people"),
)
ABOUT_GIVEN_FLAGS = ("is given by both", "come from --model", "Leave out --endpoint", "Choose the ")


def test_no_page_advises_a_flag_or_a_command_where_it_has_a_control():
    advising = [
        message.id
        for message in translations()
        if message.id
        and not message.locations[0][0].startswith(WITHOUT_A_CONTROL)
        and not any(words in last(message.id) for words in ABOUT_GIVEN_FLAGS[:3])
        and not last(message.id).startswith(ABOUT_GIVEN_FLAGS[3])
        and re.search(r"--[a-z]|`harmless", without_hint(last(message.id)) + last(message.string))
    ]
    assert advising == []


def test_a_hint_is_for_the_command_line_even_in_a_stored_message():
    def say():
        return _(
            "This study has no job {id}. (Command line: `harmless jobs list` shows the jobs.)", id=7
        )

    stored = "".join(say())
    assert "harmless jobs list" in stored
    for language, shown in ((ENGLISH, "This study has no job 7."), (CHINESE, "本研究沒有工作 7。")):
        assert in_language(language, say) == shown
        assert in_language(language, lambda: reworded(stored)) == shown


def test_the_words_that_we_gave_up_stay_out():
    old = re.compile(r"blind batch|(spend|spent|a new|no|next) looks?\b|at look |carry a|rests? on")
    assert [each.id for each in messages_in_code() if old.search(last(each.id))] == []
