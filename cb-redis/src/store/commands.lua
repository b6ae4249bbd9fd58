-- Reads one name's commands, and replaces them if they are still the version that the caller knows.

local known, replacement, lifetime, channel, message = unpack(ARGV)
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

local stored = redis.pcall('GET', KEYS[1])
if type(stored) == 'table' then
  if not stored.err:find('WRONGTYPE') then return stored end
  return { 'wrong_type', now, '', '' }
end

local version = stored and redis.sha1hex(stored) or ''
if version ~= known then return { 'changed', now, version, stored or '' } end
if replacement == '' then return { 'same', now, version, '' } end

if lifetime == '' then
  redis.call('SET', KEYS[1], replacement)
  redis.call('PUBLISH', channel, message)
else
  redis.call('SET', KEYS[1], replacement, 'PX', lifetime)
end
return { 'written', now, redis.sha1hex(replacement), '' }
