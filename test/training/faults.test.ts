// One process runs all of these, as starting one costs more than most of them do. Pick some with ava's --match.
import './faults/memory.js';
import './faults/odd-data.js';
import './faults/outputs.js';
import './faults/resume.js';
