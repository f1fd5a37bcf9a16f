# The corpora of the profiles quick, laptop and general.
corpus: multi30k
characters:
  languages:
    en:
      title: Wikipedia
      format: wikiextractor
      files:
        - name: enwiki/wiki_00
          url: &wiki https://raw.githubusercontent.com/jason-feng/wikiVisual/1c0fac92f29f17c1603bfffbe864e0dfdff66897/text/AA/
          sha256: 5a4fff08b6dd4322bcc7482c291d7fae87b74d2977f1fd334ab134ff2a343357
        - {name: enwiki/wiki_01, url: *wiki, sha256: 1585b00a7ac8876c0af234398362c28bab79c9eaf87de400acee213c64e3f497}
        - {name: enwiki/wiki_02, url: *wiki, sha256: f6d7e9abeef6ac13b43546eb754adce2f1bdad17435bbd81db7baf2cb9069de6}
        - {name: enwiki/wiki_03, url: *wiki, sha256: c13ed75ec1d1261db990834692270d0133e4509bee98925eeb84984a5f9ca7b1}
        - {name: enwiki/wiki_04, url: *wiki, sha256: da1a71464870b1fd1e7890fa6f221e337fb3ba0906c4b3d6da61c27dfecd920c}
        - {name: enwiki/wiki_05, url: *wiki, sha256: 2f39ddbfc2444de86671d9734774e4cc6e028b66a9e74e41ef7e2f6ded982549}
        - {name: enwiki/wiki_06, url: *wiki, sha256: 98743138f8ff1f971e893e1dcb73507e8594fa14c4061794c37c0a9ffffe4823}
        - {name: enwiki/wiki_07, url: *wiki, sha256: 53f629c7be35c607f7083bbee3635b405b45169c830594289e64a77c77931f4d}
        - {name: enwiki/wiki_08, url: *wiki, sha256: 9e76fc566878894983241d75d45035e60ebd1cf1c408ca7986bca3333d4d2e04}
        - {name: enwiki/wiki_09, url: *wiki, sha256: bb51cf1195384039c5be870a0a5002eea2045b307a7a5d18493b13de9961dc1a}
        - {name: enwiki/wiki_10, url: *wiki, sha256: 39ae8adf5066e00a4d9014326da36f5e738a9abc0fbe9f963f829ec617e25b4f}
        - {name: enwiki/wiki_11, url: *wiki, sha256: cb53e9c5443bd345dd6094c4e09ebae2bd022c9db507baaaa2dd24849cb2449b}
        - {name: enwiki/wiki_12, url: *wiki, sha256: ec0bd4d212e590c958fe14d4292dcb2b555b42c90fcdfe824ce7a146f739de03}
        - {name: enwiki/wiki_13, url: *wiki, sha256: c88e7fccf0503f4f99d8df1bb34563cc37fd052e1939e2ffcb937838241e3fc7}
        - {name: enwiki/wiki_14, url: *wiki, sha256: 0874d17a9991681ec05cfe484a0500210bd764c36b41ca672f1ea964c2a21ff1}
        - {name: enwiki/wiki_15, url: *wiki, sha256: e0fabdca5445c3bf562f431fc5743aeca6f9296e987006784e8f114e09ebe14c}
        - {name: enwiki/wiki_16, url: *wiki, sha256: 86482abda53e9284a6dd73885bd4b8c9d122866ade9bd2d6797db566e0ac353d}
        - {name: enwiki/wiki_17, url: *wiki, sha256: 7c625aa6d09c524434628b48949298beede2fdcf0d9d569cae0d0ba12259e5e0}
        - {name: enwiki/wiki_18, url: *wiki, sha256: 124f43076e9aafabaa4d257f4eb412a83159b4c59f24fc6ad96e53d2493f356b}
        - {name: enwiki/wiki_19, url: *wiki, sha256: d660346b5ed1c1cabb74bb7792529ed71c23659f4e0edb4c6e474de5c6e63f50}
        - {name: enwiki/wiki_20, url: *wiki, sha256: 5cc2b5af167f5af050b2e1e3530064f8253caf6a3a4760940def703083c638bb}
        - {name: enwiki/wiki_21, url: *wiki, sha256: 4e9cd6baa7ecfcfbb5346cc0df721589a64097d8ca670b25ad0679762b07edd5}
        - {name: enwiki/wiki_22, url: *wiki, sha256: 6ec3461899532e113b891567039d234cdbff790e9c9238007cee93248bf54171}
        - {name: enwiki/wiki_23, url: *wiki, sha256: dd3e617cec8e2f893dfb1e14c272f3c4f033c1758f434f59964ce2c0bc4c08f8}
    es:
      title: Uruguayan law
      format: blocks
      files:
        name: es-law/aae656e57392b1b17a36a406a9583d1f0c3b0bbf.tar.gz
        url: https://github.com/legalize-dev/legalize-uy/archive/
        megabytes: 11
        member: "*/uy/*.md"
        members_sha256: 4648b9a29c99a28aef0ce87c312b4df03a7a455631e7557a5df986456a8aa0ab
