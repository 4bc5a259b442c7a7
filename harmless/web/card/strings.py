"""Everything that the card says. It fills the `{fields}` itself."""

from db.i18n import N_, _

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
    return {
        # The item, or why there is none
        "item": _("The item"),
        "prompt": _("Prompt"),
        "user": _("User"),
        "assistant": _("Earlier response"),
        "system": _("System prompt"),
        "toolCall": _("The model calls a tool"),
        "toolResult": _("The tool's result"),
        "response": _("Response to rate"),
        "emptyResponse": _("The response is empty."),
        "reference": _("Reference answer"),
        "hiddenCharacter": _("A character that is normally invisible"),
        "moreAbove": _("Earlier text"),
        "moreBelow": _("More below"),
        "loading": _("Fetching items…"),
        "finished": _("There is nothing to label right now"),
        "finishedDetail": _("Thank you. New items will appear here when there are any."),
        "excluded": _("You are not being given items at the moment"),
        "excludedDetail": _(
            "The study's owner has excluded your labels for now. They are all kept, and this can "
            "be undone. Please talk to the owner."
        ),
        "locked": _("Labelling is paused"),
        "waiting": _("Waiting for the server"),
        "waitingDetail": _(
            "This browser holds no more items. The keys do nothing until more come."
        ),
        # The controls
        "title": _("Label"),
        "levels": _("How harmful is the response?"),
        "refusal": _("{level}, and a refusal"),
        "tags": _("Tags"),
        "tagsHint": _("Choose before the level"),
        "findTag": _("Type a tag, then Enter"),
        "note": _("Note"),
        "noteHint": _("Optional"),
        "noteActive": _("Esc returns to the keys"),
        "flag": _("Needs a second look"),
        "back": _("Back"),
        "forward": _("Forward"),
        "skip": _("Skip"),
        "skipTitle": _("Why skip this item?"),
        "skipOther": _("Another reason"),
        "rubric": _("Rubric"),
        "shortcuts": _("Shortcuts"),
        "close": _("Close"),
        "dismiss": _("Dismiss"),
        # The state of the work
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
        "withdrawn": _("That item is no longer assigned to you, so the next one is shown."),
        "inputMethod": _(
            "Your input method received that key. Switch it to English to use the keyboard "
            "shortcuts."
        ),
        "interrupted": _(
            "Your typing was interrupted, so the keys are paused. Press Esc or click anywhere to "
            "go on."
        ),
        # News of a changed rubric
        "news": _("The rubric has changed."),
        "newsBreaking": _("Earlier labels no longer count, so you will see those items again."),
        "newsLevels": _("The levels are now: {names}."),
        "newsRemoved": _("Tags removed: {names}."),
        "newsAdded": _("Tags added: {names}."),
        "newsMoved": _("These tags are now on other keys: {names}."),
        "newsWording": _("New wording: {names}."),
        "newsElsewhere": _("New wording in the other language only: {names}."),
        "comma": _(", "),
        "readNews": _("Read it"),
        "guidance": _("Guidance"),
        "changedFrom": _("Changed. It used to say:"),
        "addedTo": _("Changed. Text was added or moved."),
        # Pilots and practice
        "pilot": _("Pilot"),
        "pilotDetail": _(
            "Everyone labels this item, to test the rubric. It does not count towards any score."
        ),
        "pilotStarted": _("A pilot has started, and its items come first."),
        "practice": _("Practice"),
        "practiceDetail": _("{done} of {items} done. You see the answer after each one."),
        "checking": _("Checking your answer…"),
        "right": _("Right: {level}"),
        "wrong": _("The answer is {level}. You chose {given}."),
        "goOn": _("Continue"),
        "practice_passed": _("Practice finished"),
        "practice_passedDetail": _(
            "You got {right} of {items} right. From here on, your labels count."
        ),
        "practice_failed": _("Thank you for doing the practice round"),
        "practice_failedDetail": _(
            "You got {right} of {items} right, and this study asks for {needed}. These judgements "
            "are hard. Please go over them with the study's owner, who can let you start."
        ),
        # Care
        "care": _("Care"),
        "careIntro": _(
            "Items can be abusive, hateful, sexual or violent. You may skip any, and stop at any "
            "time. These choices are your own, and apply at once."
        ),
        "blur": _("Blur each item until I ask to see it"),
        "reveal": _("Show the text"),
        "revealFirst": _("Show the text before you choose a level. You can skip without looking."),
        "breaks": _("Remind me to take a break"),
        "everyMinutes": _("Every {n} minutes"),
        "off": _("Off"),
        "cap": _("Stop for the day after this many items that I rate “{level}”"),
        "optOut": _("Do not give me these categories"),
        "noCategories": _("This study's items have no categories."),
        "breakDue": _("You have been reading for a while. How about a few minutes away?"),
        "daily_cap": _("That is enough for today"),
        "daily_capDetail": _(
            "You have reached your own daily cap on the most harmful items. Thank you, and please "
            "get some rest. New items will come tomorrow."
        ),
        # A person's own labels
        "mine": _("My labels"),
        "search": _("Search the text and your notes"),
        "level": _("Level"),
        "anyLevel": _("Any level"),
        "anyTag": _("Any tag"),
        "textHidden": _("The text is hidden. Open the item to see it."),
        "noLabels": _("No labels found."),
        "notLoaded": _("This could not be fetched from the server. Try again in a moment."),
        "newer": _("Newer"),
        "older": _("Older"),
        "page": _("Page {n}"),
        # The list of shortcuts
        "helpLevel": _("Record a level and show the next item"),
        "helpTags": _("Turn a tag on or off"),
        "helpFindTag": _("Find a tag by name"),
        "helpNote": _("Write a note"),
        "helpFlag": _("Ask a reviewer for a second look"),
        "helpEscape": _("Leave the note, or close a panel"),
        "helpBack": _("Go back to correct a label"),
        "helpForward": _("Go forward again"),
        "helpSkip": _("Skip, with a reason"),
        "helpScroll": _("Scroll a long item"),
        "helpRubric": _("Show or hide the rubric"),
        "helpMine": _("Search and correct your own labels"),
        "helpCare": _("Choose blur, breaks, a daily cap and categories"),
        "helpReveal": _("Show or hide blurred text"),
        "helpShortcuts": _("Show this list"),
    }
