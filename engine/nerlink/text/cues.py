"""What an English word says of the names near it, and its class if it is a common noun."""

import functools

from nerlink.kernels import lib
from nerlink.text.lexicon import last_words, noun_class

DATE, THING = lib.DATE, lib.THING
THING_CLASSES = ("ANIM", "BIO", "DIS", "FOOD", "INST", "PLANT", "VEHI")
NOUN_NUMBERS = {
    name: number
    for number, name in enumerate(("PER", "ORG", "LOC", "MEDIA", "EVE", *THING_CLASSES), lib.PERSON_NOUN)
}

TRADES = (
    "accountant babysitter barber bookkeeper bricklayer caretaker carer carpenter cashier caterer"
    " childminder cleaner clerk contractor courier coworker decorator dentist dietitian electrician fitter"
    " flatmate florist gardener glazier grocer hairdresser handyman housekeeper housemate hygienist"
    " installer intern janitor joiner landlady landlord locksmith lodger mailman mechanic midwife nanny"
    " neighbor neighbour optician pediatrician pharmacist physio physiotherapist plasterer plumber postman"
    " realtor receptionist recruiter repairman roofer roommate salesman solicitor surveyor tailor"
    " technician temp tenant therapist tiler trainee vet waiter waitress"
)
"""People whom no encyclopedia lists, whatever their names."""
ASSOCIATES = (
    "administrator apprentice assistant aunt boss boyfriend broker brother buddy builder buyer classmate"
    " client colleague consultant cousin customer dad daughter doctor driver employee fiance fiancee"
    " friend girlfriend granddaughter grandson husband instructor lawyer manager mate mom mum nephew niece"
    " nurse partner patient pupil rep sister son student supervisor supplier teacher tutor uncle wife"
)
"""The same, if they are the writer's own."""
_LETTERS = (
    "hi hello hey dear thanks thank thx regards cheers sincerely please pls kindly cc bcc fyi attn ask"
    " tell remind ping email forward assigned invoice appointment payroll accounts accounting billing"
    " helpdesk hr marketing procurement reception sales"
)
_DATES = (
    "january february march april may june july august september october november december jan feb mar"
    " apr jun jul aug sep sept oct nov dec monday tuesday wednesday thursday friday saturday sunday mon"
    " tue tues wed thu thur thurs fri sat sun"
)
_SPORT = (
    "soccer football rugby cricket hockey basketball baseball volleyball handball netball tennis golf"
    " athletics polo cup league championship tournament olympic olympics qualifier qualifying qualify"
    " qualified playoff final semifinal quarterfinal match game fixture friendly derby squad team lineup"
    " coach captain player striker midfielder defender goalkeeper keeper winger batsman bowler referee"
    " umpire fan stadium pitch goal penalty penalties shootout halftime innings wicket scrum score scored"
    " scoring scorer beat beaten beating defeat defeated draw drew win won winning winner lose lost"
    " victory thrashed play played playing champion title trophy medal standings relegated unbeaten"
    " kickoff vs v fifa uefa"
)
_WORDS = {
    DATE: _DATES,
    lib.OWNER: "my our your",
    lib.PRIVATE: f"{TRADES} {_LETTERS}",
    lib.ASSOCIATE: ASSOCIATES,
    lib.SPORT: _SPORT,
    lib.ARTICLE: "a an the",
}


@functools.cache
def _cues() -> dict[str, int]:
    cues = dict.fromkeys(last_words(THING_CLASSES), THING)
    for cue, words in _WORDS.items():
        for word in words.split():
            cues[word] = cues.get(word, 0) | cue
    return cues


def cues_of(word: str, *, is_ordinary: bool) -> tuple[int, int]:
    """A folded word's cues, and its number among `NOUN_NUMBERS` or 0."""
    cues = _cues()
    if not is_ordinary:
        return cues.get(word, 0), 0
    of_singular = cues.get(word.removesuffix("s"), 0) & (lib.SPORT | THING)
    return cues.get(word, 0) | of_singular, NOUN_NUMBERS.get(noun_class([word]) or "", 0)
