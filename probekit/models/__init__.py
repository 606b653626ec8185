"""What an encoder is and how it is named; model folders, and word vectors."""
