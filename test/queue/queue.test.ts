// One process runs all of these, as starting one costs more than most of them do.
import './bulk.js';
import './faults.js';
import './runs.js';
