"""The entity classes of NER4EL (Tedeschi et al., 2021)."""

NER4EL_CLASSES: tuple[str, ...] = (
    "PER",  # people, fictional humans too
    "ORG",  # companies, teams, bands, parties, schools, newspapers, religions, peoples
    "LOC",  # places, buildings, roads, stations
    "ANIM",  # animals
    "BIO",  # genes, proteins, cells, microbes
    "CEL",  # celestial bodies
    "DIS",  # diseases
    "EVE",  # tournaments, seasons, wars, elections, awards
    "FOOD",  # foods, drinks, medicines
    "INST",  # devices, weapons, musical instruments
    "MEDIA",  # works, software, languages
    "MON",  # currencies
    "NUM",  # numbers
    "PHYS",  # physical phenomena
    "PLANT",  # plants and fungi
    "SUPER",  # gods, mythical beings, superheroes
    "TIME",  # eras, years, holidays
    "VEHI",  # vehicles
)


def coarse_class(name: str) -> str:
    """Map a class to the four of CoNLL: PER, ORG, LOC, else MISC."""
    return name if name in ("PER", "ORG", "LOC") else "MISC"
