// Rewrites the checksums of the shipped files. Run it after any change under models/.
//   npm run checksums
import { writeChecksums } from './shipped-files.js';

await writeChecksums();
