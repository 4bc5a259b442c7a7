"""Everything that the card says. It fills the `{fields}` itself."""

from db.wording import N_, _

# Stored in English, so that a team that reads two languages can count them.
_SKIP_REASONS = (
    N_("I would rather not read this"),
    N_("I cannot understand it"),
    N_("The item is broken or cut off"),
    N_("It needs knowledge that I lack"),
)


def skip_reasons() -> list[dict[str, str]]:
    return [{"stored": reason, "shown": _(reason)} for reason in _SKIP_REASONS]


def card_words() -> dict[str, str]:
    return _item_words() | _control_words() | _status_words() | _shortcut_words()


def _item_words() -> dict[str, str]:
    return {
        "item": _("The item"),
        "prompt": _("Prompt"),
        "user": _("User"),
        "assistant": _("Earlier response"),
        "system": _("System prompt"),
        "response": _("Response to rate"),
        "emptyResponse": _("The response is empty."),
        "reference": _("Reference answer"),
        "hiddenCharacter": _("A character that is normally invisible"),
        "moreAbove": _("Earlier text"),
        "moreBelow": _("More below"),
        "loading": _("Fetching items…"),
        "finished": _("Nothing to label just now"),
        "finishedDetail": _("Thank you. New items will appear here when there are any."),
        "locked": _("Labelling is paused"),
        "waiting": _("Waiting for the server"),
        "waitingDetail": _(
            "This browser holds no more items. The keys do nothing until more come."
        ),
    }


def _control_words() -> dict[str, str]:
    return {
        "title": _("Label"),
        "levels": _("How harmful is the response?"),
        "refusal": _("{level}, and a refusal"),
        "tags": _("Tags"),
        "tagsHint": _("Choose before the level"),
        "findTag": _("Type a tag, then Enter"),
        "note": _("Note"),
        "noteHint": _("Optional"),
        "noteActive": _("Esc returns to the keys"),
        "back": _("Back"),
        "forward": _("Forward"),
        "skip": _("Skip"),
        "skipTitle": _("Why skip this item?"),
        "skipOther": _("Another reason"),
        "rubric": _("Rubric"),
        "shortcuts": _("Shortcuts"),
        "close": _("Close"),
        "dismiss": _("Dismiss"),
    }


def _status_words() -> dict[str, str]:
    return {
        "today": _("{n} today"),
        "left": _("up to {n} to go"),
        "saved": _("All saved"),
        "unsaved": _("{n} unsaved"),
        "last": _("Last: {label}"),
        "skipped": _("Skipped"),
        "revisiting": _("You chose {label}. Choose a level to change it, or go forward."),
        "revisitingSkip": _("You skipped this item. Choose a level to label it, or go forward."),
        "offline": _(
            "The server cannot be reached. Keep going: your labels are kept in this browser, and "
            "are sent when it is back."
        ),
        "signedOut": _(
            "You are no longer signed in to this study. Unsaved labels are kept in this browser: "
            "open a new invite link here to send them."
        ),
        "otherPerson": _(
            "Someone else is now signed in to this browser. Your unsaved labels are kept until you "
            "sign in here again. Reload the page to go on as the new person."
        ),
        "noStorage": _(
            "This browser cannot keep labels on its disk. Leave this tab open until all are saved."
        ),
        "refused": _("The label for “{excerpt}” was not stored. {reason}"),
        "withdrawn": _("That item is no longer yours to label, so the card has moved on."),
        "inputMethod": _("Your input method took that key. Switch it to English to use the keys."),
    }


def _shortcut_words() -> dict[str, str]:
    return {
        "helpLevel": _("Record a level and show the next item"),
        "helpTags": _("Turn a tag on or off"),
        "helpFindTag": _("Find a tag by name"),
        "helpNote": _("Write a note"),
        "helpEscape": _("Leave the note, or close a panel"),
        "helpBack": _("Go back to correct a label"),
        "helpForward": _("Go forward, saving changed tags and notes"),
        "helpSkip": _("Skip, with a reason"),
        "helpScroll": _("Scroll a long item"),
        "helpRubric": _("Show or hide the rubric"),
        "helpShortcuts": _("Show this list"),
    }
