<?xml version="1.0" encoding="UTF-8"?>
{%- set failures = findings | selectattr("standing", "eq", "FAILED") | list | length + stale | length %}
{%- set errors = 1 if conclusion == "undecided" else 0 %}
<testsuites>
  <testsuite name="{{ target }} ({{ profile }})" tests="{{ 1 + findings | length + stale | length }}" failures="{{ failures }}" errors="{{ errors }}" skipped="{{ findings | length + stale | length - failures }}" time="{{ seconds }}">
    <testcase classname="poolspec.{{ profile }}" name="the run could be judged">
      {%- if errors %}<error message="{{ verdict }}"/>{% endif %}
      <system-out>{{ notes | join("\n") }}</system-out>
    </testcase>
    {%- for finding in findings %}
    <testcase classname="poolspec.{{ profile }}" name="{{ finding.name }}">
      {%- if finding.standing == "FAILED" %}
      <failure message="{{ finding.heading }}">{{ finding.text }}</failure>
      {%- else %}
      <skipped message="{{ finding.standing }} {{ finding.heading }}"/>
      {%- endif %}
    </testcase>
    {%- endfor %}
    {%- for name in stale %}
    <testcase classname="poolspec.{{ profile }}" name="{{ name }} still fails">
      <failure message="{{ name }} was expected to fail and did not"/>
    </testcase>
    {%- endfor %}
  </testsuite>
</testsuites>
