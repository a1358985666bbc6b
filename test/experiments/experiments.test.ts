// One process runs all of these, as starting one costs more than most of them do.
import './baselines.js';
import './files.js';
import './numbers.js';
import './studies.js';
