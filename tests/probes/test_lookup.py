from probekit.probes.lookup import most_frequent_tags


def test_ties_and_unseen_words_get_the_commoner_tag():
    words = ["run", "run", "run", "can", "can", "go", "go"]
    tags = ["NOUN", "NOUN", "VERB", "AUX", "VERB", "VERB", "VERB"]
    assert most_frequent_tags(words, tags, ["run", "can", "Run"]) == ["NOUN", "VERB", "VERB"]
