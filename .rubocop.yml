AllCops:
  TargetRubyVersion: 2.7
  NewCops: disable
  SuggestExtensions: false
Layout/LineLength:
  Max: 100
Metrics/MethodLength:
  Max: 15
