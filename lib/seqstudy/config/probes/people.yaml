# Everyday sentences like those of the paper's Figure 2, for a corpus such as Tatoeba.
language: en
active: AGENT VERB PATIENT.
passive: PATIENT is VERB by AGENT.
participants: [Tom, Mary, John, the teacher, the doctor, my sister]
verbs:
  admires: admired
  hates: hated
  helps: helped
  loves: loved
  respects: respected
  sees: seen
figure:
  - - [Tom admires Mary., Tom loves Mary., Tom respects Mary.]
    - [Mary admires Tom., Mary loves Tom., Mary respects Tom.]
  - - - Tom gave Mary a card in the garden.
      - In the garden, Tom gave Mary a card.
      - Mary was given a card by Tom in the garden.
    - - Mary gave Tom a card in the garden.
      - In the garden, Mary gave Tom a card.
      - Tom was given a card by Mary in the garden.
