# Words that image captions such as Multi30k's use.
language: en
active: AGENT VERB PATIENT.
passive: PATIENT is VERB by AGENT.
participants: [a man, a woman, a boy, a girl, a child, a dog]
verbs:
  carries: carried
  chases: chased
  follows: followed
  helps: helped
  holds: held
  pulls: pulled
  pushes: pushed
  watches: watched
figure:
  - - [A man follows a woman., A man watches a woman., A man helps a woman.]
    - [A woman follows a man., A woman watches a man., A woman helps a man.]
  - - - A dog chases a boy in the park.
      - In the park, a dog chases a boy.
      - A boy is chased by a dog in the park.
    - - A boy chases a dog in the park.
      - In the park, a boy chases a dog.
      - A dog is chased by a boy in the park.
