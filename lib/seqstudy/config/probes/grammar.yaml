# Words of the demo's grammar.
language: en
active: AGENT VERB PATIENT.
passive: PATIENT is VERB by AGENT.
participants: [the dog, the cat, the boy, the girl, the woman, the queen]
verbs:
  admires: admired
  finds: found
  follows: followed
  helps: helped
  loves: loved
  sees: seen
figure:
  - - [The boy admires the girl., The boy loves the girl., The boy helps the girl.]
    - [The girl admires the boy., The girl loves the boy., The girl helps the boy.]
  - - - The dog follows the cat.
      - The dog follows the cat in the garden.
      - The cat is followed by the dog in the garden.
    - - The cat follows the dog.
      - The cat follows the dog in the garden.
      - The dog is followed by the cat in the garden.
