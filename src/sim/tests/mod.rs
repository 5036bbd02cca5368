mod bundled;
mod corpus;
mod known_answers;
