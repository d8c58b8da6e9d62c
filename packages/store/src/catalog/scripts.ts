import { script } from '../redis/script.ts';

type Item = [id: string, fields: ['entry', string, 'texts', string]];

/**
 * Returns the log after a version. From the first commit that was too large to log its rows, also returns the present
 * text ('' if none) of each row touched. Last come the audit records after that version.
 * Returns nothing if a commit does not name its rows, or they are too many.
 *
 * KEYS: log, rows, the audit log's changes, its refusals
 * ARGV: the version, the most rows
 */
export const readLog = script<[Item[], [field: string, text: string][], done: string[], refused: string[]] | null>(`
local log = redis.call('XRANGE', KEYS[1], '(' .. ARGV[1] .. '-0', '+')
local rows, seen, merging = {}, {}, false
for _, item in ipairs(log) do
  merging = merging or item[2][4] == ''
  local fields = merging and cjson.decode(item[2][2]).rows
  if fields == nil or #rows > tonumber(ARGV[2]) then return nil end
  for _, field in ipairs(fields or {}) do
    if not seen[field] then rows[#rows + 1] = { field, redis.call('HGET', KEYS[2], field) or '' } end
    seen[field] = true
  end
end
local function audit(key) return redis.call('ZRANGEBYSCORE', key, '(' .. ARGV[1], '+inf') end
return { log, rows, audit(KEYS[3]), audit(KEYS[4]) }
`);

/**
 * Takes or prolongs the turn to commit, unless another hub has it.
 *
 * KEYS: turn
 * ARGV: the claimant, ms to hold it
 */
export const claimTurn = script<null>(`
if (redis.call('GET', KEYS[1]) or ARGV[1]) == ARGV[1] then redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2]) end
`);
