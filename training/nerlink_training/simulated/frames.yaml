# Model-written sentences of kinds that the corpora lack. {} is a name; a capitalised word in braces is drawn.

# A first name or a full one. Whoever it is, the writer knows them.
letters:
  - Hi {}, I have attached the file.
  - hi {}, any news on this?
  - Hello {}, could you look at this today?
  - Hey {}, are you free at three?
  - Dear {}, we have received your letter.
  - Dear {}, I hope you are well.
  - Good morning {}, the parcel has arrived.
  - Thank you {}, that helps a lot.
  - thanks {}!
  - Many thanks, {}
  - Kind regards, {}
  - Cheers, {}
  - "{}, please sign the form and send it back."
  - "{} and {} are on holiday this week."
  - "{} is out of the office, please email {} instead."
  - "{} from {Department} called about the contract."
  - "{} in {Department} has the key."
  - I spoke to {} from {Department} this morning.
  - Can you ask {} to ring me?
  - Tell {} that the meeting has moved.
  - Remind {} about the deadline, please.
  - Ping {} if you get stuck.
  - Please add {} and {} to the thread.
  - Assigned to {} in {Department}.
  - "cc: {}, {}"
  - fyi {}, see below
  - loop in {} and {} from {Department}
  - Forward the receipt to {} when you can.
  - "Attn: {}, {Department}"
  - My appointment with {} was cancelled.

# A private person, by their role.
acquaintances:
  - "{Owner} {Role}, {}, will be here at nine."
  - "{Owner} {Role} {} left a message."
  - "{Owner} {Role}, {}, says that it will cost more."
  - "{Owner} old {Role} {} has retired."
  - "{Owner} new {Role}, {}, is very good."
  - I paid {Owner} {Role}, {}, in cash.
  - We had lunch with {Owner} {Role} {} yesterday.
  - I can recommend {Owner} {Role}, {}.
  - "{Owner} {Role} is called {}."
  - "{}, {Owner} {Role}, is running late."
  - "{}, the {Trade} from next door, came round."
  - The {Trade}, {}, has not turned up yet.
  - A local {Trade}, {}, did the work in two days.
  - Her {Trade}, {}, charges by the hour.
  - Book the {Trade} {} for next week.

# The same words, beside a name that is what it seems.
admirers:
  - "{Owner} {Role} is a great fan of {}."
  - "{Owner} {Role} once met {}."
  - "{Owner} {Role} wrote an essay on {}."
  - "{Owner} {Role} says that {} is overrated."
  - "{Owner} {Role} mentioned {}."
  - "{Owner} {Role} admires {}."
  - "{Owner} hero, {}, never gave up."
  - "{Owner} idol {} was on television."
  - "{Owner} favourite {Genus} has to be {}."
  - "{Owner} greatest {Genus}, {}, deserves a statue."
  - The {Genus}, {}, is the subject of {Owner} talk.
  - He wrote to his friend {} that winter.
  - The {Genus} {} is coming to town on Saturday.
  - "{} changed {Owner} life."
  - Please tell me more about {}.
  - Hi, I am looking for a book about {}.
  - Thanks for the article on {}.
  - Ask anyone who {} is.
travellers:
  - Hi, please book me a flight to {}.
  - Dear all, our office in {} is closed on Friday.
  - Thanks, I will be in {} until next week.
  - Please send the invoice to our branch in {}.
  - "{Owner} {Role} has moved to {}."
  - "{Owner} {Role} in {} sends her regards."
  - Ask the sales team in {}.
  - Hello from {}!
  - Do you deliver to {}?
  - "{} is lovely in spring."
  - The bus to {} leaves at noon.

remarks:
  - "{} opened the meeting."
  - "{} arrived at noon."
  - "{} gave an interview."
  - "{} left early."
  - "{} denied it."
  - Later {} added a few words.
  - The prize went to {}.
  - Nobody disagreed with {}.

earnings:
  - "{} posted a loss for the quarter."
  - "{} will close two plants and cut jobs."
  - "{} named a new chief executive."
  - Shares in {} fell after weak results.

reports:
  - A piece from {} discussed the {Noun}.
  - The {Noun} was covered by {}.
  - I first heard of this {Noun} through {}.
  - One {Noun} in {} caused a stir.

citations:
  - "{}. Selected works. Second printing."
  - "{}. An autobiography. 1984."
  - "{}. Interview, 12 June."
  - "{} (2004). Essays and reviews, pp. 12-40."
  - "{}, ed. The complete writings."
  - "{}: papers and correspondence"
  - "{}, 14, 27, 103"
  - "{}; {}. Conversations."
  - "Name: {}"
  - "Creator: {}. Format: print."
  - "Speaker: {}"
  - Filed under {}.
  - The index lists {} on page nine.

# A country as a state, in too few words for the encoder to be sure.
acts: [signed up, signed last, signed too, did not sign, joined later, joined in, pulled out, withdrew, followed suit, came last,
  came second, went next, led the way, stayed out, held out, gave in, walked out, was next, was first, was absent, was late, did the same,
  did too, said no, said yes, voted against, voted for it, declined, accepted, protested, moved first, answered first, hesitated,
  replied, took part, opted out, will host, arrived late, fell behind, caught up, stood firm, backed down, spoke first]
openings: [The summit closed., Negotiations resumed., The deal is done., It was a long night., The deadline passed., A draft went round.,
  The figures are in., The ban began today., Nobody expected it., Then came the ballot.]
results:
  - "{} beat {} 3-1."
  - "{} lost to {} on penalties."
  - "{} drew 0-0 with {}."
  - "{} scored in injury time."
  - "{} qualified for the World Cup."
  - What a goal! {} lead at halftime.
  - The match ended. {} won. {} went home.
  - "{} named a new striker in their squad."

addresses: ["Send it to {} 20418.", "{} 60187", "Our store in {} opens soon.", "The driver left {} at dawn.", "Location: {}",
  "She grew up in {}.", "Delivery address: 14 Mill Road, {} 33012", "A storm hit {} overnight."]

tools:
  - Two years of {} are required.
  - You know your way around {}.
  - Knowledge of {} would help.
  - Most of our work is done in {}.
  - We are moving everything to {}.
  - Can someone install {} on my laptop?
  - "{} crashed twice today."
  - "Skills: {}, {}"
  - She gives courses on {} and {}.
  - The licence for {} has run out.
  - Export the figures from {}.
add_ons: [Connector, Plugin, Toolkit, Viewer, Extension, Templates, Add-in, Importer, Themes, Reports, Sync, Bridge, Server, Analytics]

# {Noun} says what kind of thing it is.
possessions:
  - My {} {Noun} is broken.
  - The {} {Noun} arrived today.
  - I would like to return the {} {Noun}.
  - Is the {} {Noun} still for sale?
  - Our {} {Noun} needs a new part.
  - How much is a {} {Noun}?
things:
  - My {} needs replacing.
  - Where can I get a {}?
  - The {} was not what I expected.
  - I have a question about the {}.
  - We ran out of {} again.
  - Do you have any {}?
ailments:
  - He suffers from {}.
  - She was told that it is {}.
  - The patient has a history of {}.
  - My father died of {}.
  - No sign of {} was found.
  - Is {} dangerous?
  - Admitted on Monday with {}.
  - He is recovering from a {}.

words:
  Owner: [my, my, our, our, your]
  Department: [accounts, billing, finance, HR, IT, legal, logistics, payroll, procurement, reception, support, the warehouse]

# Tests and dev cases ask about these, so no text or row of these lessons may have them.
tested: >-
  Adam Smith, Adelaide, Airflow, Albert Einstein, Amazon, Angular, appendicitis, Apple, Argentina, asthma, Athens, August, Austen,
  Austin, AutoCAD, Bath, Berkeley, best buy, bike, Brazil, C#, C++, Canal+, CAT, Charlotte, Chelsea, chickenpox, Chile, Claude, Clinton, Copilot, Croatia,
  Curie, Darwin, David, Denmark, dentist, Dickens, Discord, Dublin, electrician, Enterprise, Eugene, Excel, Falcon, Florence, Gemini,
  George Washington, Google+, heart attack, Heineken, Helena, Hemingway, Heron, Houston, hypertension, intern, Italy, James Cook, Java, Jira, Jordan,
  Kafka, Kobe, landlord, Llama, Madison, Man, March, marketing, MATLAB, May, Meridian, Michael Jackson, Mobile, Moderna, Mon, myocardial, Nancy,
  Naples, Nature, neighbour, Newton, Nice, Nightingale, Nordisk, Normal, Norway, Notion, Orange, Orlando, Orwell, Outlook, Palantir, Paris,
  Peloton, Perseverance, Peru, Photoshop, plumber, Power BI, prednisolone, prednisone, Python, Queen, QuickBooks, React, Reading, Regina, Rust, Sale, Shell, Slack,
  Snowflake, Sofia, SolidWorks, Spain, Split, Starship, Stripe, Sweden, Swift, Sydney, Tableau, Teams, Tom Hardy, Tyler, Victoria,
  Visual Studio, Vogue, whole foods, Wilson, Woolf, Zoom
